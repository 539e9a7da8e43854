-- One row per week, store and product: the sales that forecasts use.
create or replace view sales as
select
    facts.week,
    store_keys.store,
    product_keys.product,
    facts.units,
    facts.out_of_stock /* drivers */
from weekly_facts as facts
inner join store_keys on facts.store_key = store_keys.store_key
inner join product_keys on facts.product_key = product_keys.product_key;
