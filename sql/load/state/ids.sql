-- One row per id of a kind, in the order of their keys.
select
    store as name,
    store_key as key
from store_keys
where $kind = 'store'
union all
select
    product as name,
    product_key as key
from product_keys
where $kind = 'product'
order by key;
