select
    min(first_date) as earliest,
    max(last_date) as latest
from loads
where undone_at is null and kind = 'sales';
