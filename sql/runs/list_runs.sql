-- One row per run, newest first.
select
    runs.run_id,
    runs.kind,
    runs.created_at,
    runs.origin,
    runs.products,
    runs.fallback_products,
    runs.data_version,
    runs.settings,
    runs.published_at,
    current_runs.run_id is not null as is_current
from runs
left join current_runs on runs.run_id = current_runs.run_id
order by runs.created_at desc;
