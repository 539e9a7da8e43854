-- One row per file that was pulled: its latest version, with the time at which that was last undone, if it was.
with versions as (
    select * from pulled_files
    qualify rowid = max(rowid) over (partition by source)
)

select
    versions.source,
    versions.bytes,
    versions.modified_ns,
    arg_max_null(epoch_ns(loads.undone_at), loads.load_id) as undone_ns
from versions
left join loads
    on
        starts_with(loads.source, versions.source)
        and coalesce(loads.written_ns, versions.modified_ns) = versions.modified_ns
group by versions.source, versions.bytes, versions.modified_ns;
