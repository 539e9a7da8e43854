-- One row per backtest, method, level, horizon and quantile, for each product and for all of them (null),
-- and within those for each unit, for each week, and for all units and weeks (null).
create table metrics (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    week date,
    horizon integer,
    quantile double,
    "rows" bigint,
    check_loss double,
    linex_loss double,
    coverage double,
    fill_rate double,
    bias double,
    wape double,
    crps double,
    log_score double
);
