-- One row per kind of run: the one that the published folder holds.
create view current_runs as
select
    run_id,
    kind,
    created_at,
    origin
from runs
where published_at is not null
qualify row_number() over (partition by kind order by published_at desc) = 1;
