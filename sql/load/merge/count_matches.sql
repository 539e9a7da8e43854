select
    count(*) filter (where not is_same) as corrected_rows,
    count(*) filter (where is_same) as unchanged_rows
from matches;
