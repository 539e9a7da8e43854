-- One row per load, date, store and product whose figures a later load replaced.
create table replaced_facts (
    replaced_by integer not null,
    load_id integer not null,
    date date not null,
    store_key integer not null,
    product_key integer not null,
    units double,
    out_of_stock boolean
);
