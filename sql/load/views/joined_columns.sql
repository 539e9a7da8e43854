-- One row per column that came in files of its own, and choice of keys that those had. The most specific comes first.
select distinct
    name,
    store_key is not null as by_store,
    product_key is not null as by_product
from joined_facts
where replaced_by is null
order by name asc, by_product desc, by_store desc;
