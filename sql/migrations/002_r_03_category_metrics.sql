-- One row per backtest, method, grouping, category (null for all of the grouping), level, horizon and quantile.
create table category_metrics (
    run_id varchar not null,
    method varchar,
    "grouping" varchar,
    category varchar,
    level varchar,
    horizon integer,
    quantile double,
    "rows" bigint,
    check_loss double,
    coverage double,
    fill_rate double,
    bias double,
    wape double
);
