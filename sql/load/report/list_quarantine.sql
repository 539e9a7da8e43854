select
    load_id as load,
    source,
    row_number as "row",
    column_name as "column",
    value,
    problem,
    record
from quarantine
where load_id = coalesce($load_id, load_id) and mended_by is null
order by load_id desc, row_number asc, column_name asc;
