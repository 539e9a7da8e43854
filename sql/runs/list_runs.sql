-- One row per run, newest first. A run is outdated if it saw a load that has since been undone.
select
    runs.*,
    current_runs.run_id is not null as is_current,
    exists(
        select loads.load_id
        from loads
        where
            runs.sales_read_at between loads.loaded_at and loads.undone_at
            and coalesce(loads.first_date < runs.origin + 7, true)
    ) as is_outdated
from runs
left join current_runs on runs.run_id = current_runs.run_id
order by runs.created_at desc;
