-- One row per run, method, product, unit, week, horizon and quantile.
-- `actual` and `scored_forecast` are filled by backtests, and cover the unit's stores that reported.
create table forecasts (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    origin date,
    week date,
    horizon integer,
    quantile double,
    forecast double,
    mean double,
    status varchar,
    actual double,
    scored_forecast double
);
