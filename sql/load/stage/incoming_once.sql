-- One row per week, store and product of the table being loaded, without those whose rows conflict.
create or replace temp view incoming as
select staged.* exclude ("row") -- noqa: RF02
from staged
anti join repeated_keys
    on
        staged.date = repeated_keys.date
        and staged.store_key = repeated_keys.store_key
        and staged.product_key = repeated_keys.product_key
union all by name
select * from merged;
