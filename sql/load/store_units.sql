-- One row per level of each store that has sales up to a date, or one with no level if the stores file lacks it.
select
    store_keys.store_key,
    store_keys.store,
    stores.level,
    stores.unit
from store_keys
left join stores on store_keys.store = stores.store
semi join store_weeks on store_keys.store_key = store_weeks.store_key and store_weeks.week <= $as_of
order by store_keys.store;
