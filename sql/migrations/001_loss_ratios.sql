-- One row per backtest, product (null for all together), level, horizon, quantile and method.
-- `low` and `high` bound the ratio with 95% confidence; `distinct` says that they exclude 1.
create table loss_ratios (
    run_id varchar not null,
    product varchar,
    level varchar,
    horizon integer,
    quantile double,
    method varchar,
    k integer,
    loss double,
    reference varchar,
    ratio double,
    low double,
    high double,
    "distinct" boolean
);
