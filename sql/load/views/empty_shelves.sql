-- One row per week, store key and product key that was flagged out of stock and has no row of sales.
-- Feeds omit zeros, so without it an empty shelf would pass for a week without demand.
create or replace view empty_shelves as
with first_weeks as (
    select
        store_key,
        product_key,
        min(week) as week
    from sold_weeks
    group by store_key, product_key
)

select
    flags.week,
    flags.store_key,
    flags.product_key,
    0::double as units
from joined_weeks as flags
inner join first_weeks on flags.store_key = first_weeks.store_key and flags.product_key = first_weeks.product_key
semi join sold_weeks as same_store on flags.week = same_store.week and flags.store_key = same_store.store_key
anti join sold_weeks as sold
    on flags.week = sold.week and flags.store_key = sold.store_key and flags.product_key = sold.product_key
where flags.name = 'out_of_stock' and flags.max > 0 and flags.week > first_weeks.week;
