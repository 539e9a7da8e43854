-- One row per row of a weekly table that another contradicts.
select
    facts."row",
    $column as "column",
    format('{:.15g}', facts.units) as value,
    format(
        'conflicts with another row for the same week, store and product (rows {} and {})',
        min(facts."row") over same_key,
        max(facts."row") over same_key
    ) as problem,
    concat_ws(', ', facts.date, store_keys.store, product_keys.product, format('{:.15g}', facts.units)) as record,
    facts.date as week,
    store_keys.store,
    product_keys.product
from staged as facts
semi join contradicted using (date, store_key, product_key) -- noqa: ST07
inner join store_keys on facts.store_key = store_keys.store_key
inner join product_keys on facts.product_key = product_keys.product_key
window same_key as (partition by facts.date, facts.store_key, facts.product_key)
order by facts."row"
limit $most;
