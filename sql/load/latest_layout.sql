select layout
from loads
where undone_at is null
order by load_id desc
limit 1;
