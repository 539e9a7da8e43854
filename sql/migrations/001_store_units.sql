-- One row per load, store and level of a stores file.
create table store_units (
    load_id integer not null,
    store varchar not null,
    level varchar not null,
    unit varchar
);
