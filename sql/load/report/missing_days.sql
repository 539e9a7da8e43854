-- The days between two dates on which no store has sales, and that count as closures since each is its week's only one.
select min(date) as date
from missing_days
group by week
having count(*) = 1 and min(date) between $first_date::date - 6 and $last_date
order by min(date) desc;
