-- One row per bad cell, or per misshapen row, that a load left out.
create table quarantine (
    load_id integer not null,
    source varchar not null,
    row_number bigint not null,
    column_name varchar,
    value varchar,
    problem varchar not null,
    record varchar
);
