-- One row per load, column, date, store and product of a file of flags or drivers.
-- A null key stands for all stores, or all products. The rows in force have no `replaced_by`.
create table joined_facts (
    load_id integer not null,
    replaced_by integer,
    name varchar not null,
    date date not null,
    store_key integer,
    product_key integer,
    number double,
    word varchar
);
