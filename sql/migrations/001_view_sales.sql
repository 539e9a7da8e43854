-- One row per week, store and product. Empty until the first load defines it with the drivers (load/sales.sql).
create view sales as
select
    null::date as week,
    null::varchar as store,
    null::varchar as product,
    null::double as units,
    null::boolean as out_of_stock
where false;
