select count(distinct [load_id, row_number]) as bad_rows
from quarantine
where mended_by is null;
