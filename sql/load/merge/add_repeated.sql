insert into repeated_facts by name
select
    $load_id as load_id,
    date,
    store_key,
    product_key
from matches
where is_same;
