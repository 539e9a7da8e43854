-- One row per run, method, product, unit and origin: demand summed over `lead_time` weeks, the last being `week`.
create table orders (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    origin date,
    week date,
    lead_time integer,
    service_level double,
    order_up_to double,
    mean double,
    position double,
    cases double,
    order_units double,
    status varchar,
    actual double,
    scored_forecast double
);
