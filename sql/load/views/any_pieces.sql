-- A row if any date, store and product may have several figures in force.
select 1 as found
from sales_facts
where part > 0 or second >= 0
limit 1; -- noqa: AM09
