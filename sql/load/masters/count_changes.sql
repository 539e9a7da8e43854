-- The numbers of stores or products of a master that are new, and that it changes.
with held as (
    select
        id,
        attribute,
        value
    from current_attributes
    where kind = $kind
    union all
    select
        store as id,
        level as attribute,
        unit as value
    from stores
    where $kind = 'store'
),

compared as (
    select
        sent.id not in (select known.id from held as known) as is_new,
        bool_and(held.id is not null and held.value is not distinct from sent.value) as is_same
    from new_values as sent
    left join held on sent.id = held.id and sent.attribute = held.attribute
    group by sent.id
)

select
    count(*) filter (where is_new) as new_rows,
    count(*) filter (where not is_new and not is_same) as corrected_rows
from compared;
