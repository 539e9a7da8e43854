-- The days on which no store has sales, and that count as closures since each is its week's only one.
select min(date) as date
from missing_days
group by week
having count(*) = 1
order by min(date) desc;
