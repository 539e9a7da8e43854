-- The load with this id, or else those that stand of the latest command, which share its time. The latest comes first.
select
    load_id,
    source,
    first_date,
    last_date,
    undone_at
from loads
where
    load_id = $load_id
    or (
        $load_id is null
        and undone_at is null
        and loaded_at = (
            select arg_max(standing.loaded_at, standing.load_id) from loads as standing
            where standing.undone_at is null
        )
    )
order by load_id desc;
