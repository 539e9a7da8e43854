-- One row per version of a figure. Those in force have no `replaced_by`, and add up to the sales.
create or replace view sales_history as
with facts as (
    select * from replaced_facts
    union all by name
    select * from sales_facts
)

select
    facts.load_id,
    loads.source,
    facts.replaced_by,
    facts.date,
    time '00:00' + to_seconds(nullif(facts.second, -1)) as time_of_sale,
    store_keys.store,
    product_keys.product,
    facts.units,
    facts.out_of_stock /* drivers */
from facts
inner join loads on facts.load_id = loads.load_id
inner join store_keys on facts.store_key = store_keys.store_key
inner join product_keys on facts.product_key = product_keys.product_key;
