-- One row per week, store and product that the table being loaded has more than once.
create or replace temp table repeated_keys as
select
    date,
    store_key,
    product_key
from staged
group by date, store_key, product_key
having count(*) > 1;

create or replace temp view repeated_rows as
select staged.*
from staged
semi join repeated_keys
    on
        staged.date = repeated_keys.date
        and staged.store_key = repeated_keys.store_key
        and staged.product_key = repeated_keys.product_key;
