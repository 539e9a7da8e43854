-- One row per week with any sales.
select
    week,
    count(*) as stores,
    0 as partial
from store_weeks
group by week
order by week;
