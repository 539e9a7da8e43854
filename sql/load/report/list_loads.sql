select
    load_id as load,
    strftime(loaded_at, '%Y-%m-%d %H:%M') as loaded_utc,
    source,
    first_date,
    last_date,
    new_rows as new,
    corrected_rows as corrected,
    unchanged_rows as unchanged,
    quarantined_rows as quarantined,
    strftime(undone_at, '%Y-%m-%d %H:%M') as undone_utc
from loads
order by load_id;
