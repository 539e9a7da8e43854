-- One row per date, store key and product key: the sum of its parts and its till sales.
create or replace view dated_facts as
select
    facts.date,
    facts.store_key,
    facts.product_key,
    round(sum(facts.units), 9) as units,
    bool_or(facts.out_of_stock) as out_of_stock /* drivers */
from sales_facts as facts
where facts.units is not null
group by facts.date, facts.store_key, facts.product_key;
