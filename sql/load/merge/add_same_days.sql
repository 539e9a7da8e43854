insert into repeated_facts by name
select
    $load_id as load_id,
    staged.date,
    staged.store_key,
    staged.product_key
from staged
semi join same_days on staged.date = same_days.date and staged.store_key = same_days.store_key;
