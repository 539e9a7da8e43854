-- One row per store with sales that lacks a unit in any of the levels.
select store_keys.store
from store_keys
left join stores on store_keys.store = stores.store and list_contains($levels::varchar[], stores.level)
where store_keys.store_key in (select store_weeks.store_key from store_weeks)
group by store_keys.store
having count(stores.unit) < len($levels::varchar[])
order by store_keys.store;
