-- One row per backtest, method, product (null for all together) and level: orders against their lead time's demand.
create table order_metrics (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    lead_time integer,
    service_level double,
    "rows" bigint,
    check_loss double,
    linex_loss double,
    coverage double,
    fill_rate double
);
