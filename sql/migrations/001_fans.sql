-- One row per forecast run, method, product, unit above store level and coming week.
create table fans (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    week date,
    q05 double,
    q25 double,
    q50 double,
    q75 double,
    q95 double
);
