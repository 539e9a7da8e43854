-- One row per load whose figures stand.
select
    load_id,
    loaded_at
from loads
where undone_at is null and new_rows + corrected_rows > 0
order by load_id;
