-- One row per day, store and product. Identical till rows are separate sales.
create or replace temp table merged as
select
    date,
    store_key,
    product_key,
    round(sum(units), 9) as units,
    bool_or(out_of_stock) as out_of_stock /* drivers */
from staged
group by date, store_key, product_key
order by date;
