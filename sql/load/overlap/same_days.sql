-- One row per date and store for which the table has just the figures in force. Sums of hashes spare a join of rows.
create or replace temp table same_days as
with ours as (
    select
        date,
        store_key,
        count(*) as figures,
        count(*) filter (where units <> 0) as sales,
        sum(hash(hash(product_key, second, 0, units, out_of_stock /* drivers */))) as digest
    from incoming
    group by date, store_key
),

theirs as (
    select
        date,
        store_key,
        min(load_id) as load_id,
        sum(hash(hash(product_key, second, part, units, out_of_stock /* drivers */))) as digest
    from sales_facts
    where date between $first_date and $last_date and product_key between $first_product_key and $last_product_key
    group by date, store_key
)

select
    ours.date,
    ours.store_key,
    ours.figures,
    ours.sales,
    theirs.load_id
from ours
left join theirs on ours.date = theirs.date and ours.store_key = theirs.store_key and ours.digest = theirs.digest;

select
    sum(sales)::bigint as sales,
    coalesce(sum(sales) filter (where load_id is not null), 0)::bigint as same_sales,
    coalesce(sum(figures) filter (where load_id is not null), 0)::bigint as same_figures,
    list(distinct load_id) filter (where load_id is not null and sales > 0) as loads
from same_days;
