-- The load with this id, or else the latest that stands.
select
    load_id,
    source,
    first_date,
    last_date,
    undone_at
from loads
where load_id = $load_id or ($load_id is null and undone_at is null)
order by load_id desc
limit 1;
