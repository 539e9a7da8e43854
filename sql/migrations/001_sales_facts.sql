-- One row per date, store and product: the figures in force. A date is a week or a day, as the sales arrive.
-- Null units mark a row that its source has withdrawn. Loads keep the grain; an index would only slow them.
create table sales_facts (
    load_id integer not null,
    date date not null,
    store_key integer not null,
    product_key integer not null,
    units double,
    out_of_stock boolean
);
