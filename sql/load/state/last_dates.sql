-- One row per source: the latest date loaded from it.
select
    source,
    max(last_date) as last_date
from loads
where undone_at is null and kind = 'sales'
group by source;
