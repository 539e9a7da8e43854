with compared as (
    select
        count(stores.store) = 0 as is_new,
        bool_and(stores.store is not null and stores.unit is not distinct from new_units.unit) as is_same
    from new_units
    left join stores on new_units.store = stores.store and new_units.level = stores.level
    group by new_units.store
)

select
    count(*) filter (where is_new) as new_rows,
    count(*) filter (where not is_new and not is_same) as corrected_rows,
    count(*) filter (where is_same) as unchanged_rows
from compared;
