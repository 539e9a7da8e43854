-- One row per forecast run, product, unit above store level and week of the last year.
create table history (
    run_id varchar not null,
    product varchar,
    level varchar,
    unit varchar,
    week date,
    units double
);
