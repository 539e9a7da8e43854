-- One row per load, date, store and product that repeated the figures in force,
-- so that undoing the load that first brought them does not lose them.
create table repeated_facts (
    load_id integer not null,
    date date not null,
    store_key integer not null,
    product_key integer not null
);
