-- One row per week, store and product with a row in quarantine, where the store sent other rows that week.
select distinct
    store_weeks.week,
    store_keys.store_key,
    product_keys.product_key
from quarantine
inner join store_keys on quarantine.store = store_keys.store
inner join product_keys on quarantine.product = product_keys.product
inner join store_weeks on quarantine.date = store_weeks.week and store_keys.store_key = store_weeks.store_key
where store_weeks.week between $first_week and $last_week
order by all;
