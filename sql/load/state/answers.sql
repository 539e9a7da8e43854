-- One row per load that stands and was given --overlap or --look-alikes, the earliest first.
select
    source,
    overlap,
    look_alikes
from loads
where undone_at is null and coalesce(overlap, look_alikes) is not null
order by load_id;
