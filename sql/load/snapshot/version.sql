-- One row per load that stands and changed any figures.
select
    load_id,
    loaded_at
from loads
where undone_at is null and new_rows + corrected_rows + quarantined_rows > 0
order by load_id;
