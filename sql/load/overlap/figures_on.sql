select count(units) as figures
from sales_facts
where date between $first_date and $last_date and date in (select unnest($dates::date[]));
