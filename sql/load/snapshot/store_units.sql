-- One row per level of each store that has sales in some weeks, a start date or a look-alike.
-- A store with no level has one row.
with selling as (
    select store_keys.*
    from store_keys
    semi join store_weeks
        on store_keys.store_key = store_weeks.store_key and store_weeks.week between $first_week and $last_week
),

starting as (
    select distinct id as store
    from current_attributes
    where kind = 'store' and attribute in ('start_date', 'look_alike') and value is not null
),

wanted as (
    select
        selling.store_key,
        coalesce(selling.store, starting.store) as store
    from selling
    full join starting on selling.store = starting.store
)

select
    wanted.store_key,
    wanted.store,
    stores.level,
    stores.unit
from wanted
left join stores on wanted.store = stores.store
order by wanted.store;
