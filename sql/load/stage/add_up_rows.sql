-- One row per date, time, store and product. Identical till rows are separate sales.
create or replace temp view figures as
select
    min(staged."row") as "row",
    staged.date,
    staged.second,
    staged.store_key,
    staged.product_key,
    round(sum(staged.units), 9) as units,
    bool_or(staged.out_of_stock) as out_of_stock /* drivers */
from staged
group by staged.date, staged.second, staged.store_key, staged.product_key
order by staged.date;
