-- One row per load of sales that stands.
select
    load_id,
    source,
    row_kind,
    first_date,
    last_date,
    loaded_at::date as loaded_on,
    written_ns,
    labels,
    new_rows + corrected_rows + unchanged_rows as figures,
    coalesce(version_of, []) as version_of,
    coalesce(adds_to, []) as adds_to
from loads
where undone_at is null and kind = 'sales';
