-- One row per version of a file that was pulled, with the time at which its latest load was undone, if it was.
with versions as (
    select distinct * from pulled_files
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
