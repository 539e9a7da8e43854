-- One row per product ever loaded. The facts hold the key in place of the text.
create table product_keys (
    product_key integer not null,
    product varchar not null
);
