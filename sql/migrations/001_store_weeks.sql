-- One row per store and week with sales. Bit d of `days` is set if there are rows for day d of the week, from 0.
create table store_weeks (
    week date not null,
    store_key integer not null,
    first_day date not null,
    days integer not null,
    row_count bigint not null
);
