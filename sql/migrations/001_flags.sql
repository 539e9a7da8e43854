-- One row per forecast run, product, store and flag: new, closed, delisted or suspect.
create table flags (
    run_id varchar not null,
    product varchar,
    store varchar,
    flag varchar,
    week date,
    units double
);
