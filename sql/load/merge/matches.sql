-- One row per incoming row that the warehouse already has figures for.
create or replace temp table matches as
select
    facts.date,
    facts.store_key,
    facts.product_key,
    least(
        incoming.units is not distinct from facts.units,
        incoming.out_of_stock is not distinct from facts.out_of_stock /* drivers */
    ) as is_same
from incoming
inner join sales_facts as facts
    on
        incoming.date = facts.date
        and incoming.store_key = facts.store_key
        and incoming.product_key = facts.product_key
where
    facts.date between $first_date and $last_date
    and facts.store_key between $first_store and $last_store
    and facts.product_key between $first_product and $last_product;
