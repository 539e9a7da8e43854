-- One row per product with sales in the snapshot.
with sizes as (
    select
        product_key,
        count(*) as row_count
    from snapshot
    group by product_key
)

select
    sizes.product_key,
    product_keys.product,
    sizes.row_count
from sizes
inner join product_keys on sizes.product_key = product_keys.product_key
order by product_keys.product;
