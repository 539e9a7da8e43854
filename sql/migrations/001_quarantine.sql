-- One row per bad cell, or per misshapen row, that a load left out.
-- `date`, `store` and `product` say whose figure is missing, as far as they could be read.
create table quarantine (
    load_id integer not null,
    source varchar not null,
    row_number bigint not null,
    column_name varchar,
    value varchar,
    problem varchar not null,
    record varchar,
    date date,
    store varchar,
    product varchar
);
