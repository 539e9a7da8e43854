select
    count(*) filter (where held_by is null) as new_rows,
    count(*) filter (where held_by is not null and not is_same and repeats is null) as corrected_rows,
    count(*) filter (where is_same or repeats is not null) as unchanged_rows,
    count(*) filter (where held_by is null and part > 0) as added_rows
from placed;
