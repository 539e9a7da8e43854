-- One row per backtest, method, product, unit, week and horizon, scoring the whole distribution.
create table scores (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    origin date,
    week date,
    horizon integer,
    actual double,
    mean double,
    variance double,
    crps double,
    log_score double,
    pit double
);
