-- One row per date, store key and product key, where none has several figures.
create or replace view dated_facts as
select
    date,
    store_key,
    product_key,
    units,
    out_of_stock /* drivers */
from sales_facts
where units is not null;
