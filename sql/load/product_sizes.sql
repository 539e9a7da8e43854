-- One row per product with sales up to a date.
with sizes as (
    select
        product_key,
        count(*) as row_count,
        max(week) as last_week
    from weekly_facts
    where week <= $as_of
    group by product_key
)

select
    sizes.product_key,
    product_keys.product,
    sizes.row_count,
    sizes.last_week
from sizes
inner join product_keys on sizes.product_key = product_keys.product_key
order by product_keys.product;
