-- Those of some store keys or product keys that have any sales.
with keys as (
    select case when $kind = 'store' then store_key else product_key end as key
    from sales_facts
    where units is not null
)

select distinct keys.key
from keys
where keys.key in (select unnest($keys::integer[]));
