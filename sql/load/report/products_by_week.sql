select
    calendar.week,
    count(distinct facts.product_key) as products
from sales_facts as facts
inner join calendar on facts.date = calendar.date
where facts.date between $first_week::date - 6 and $last_week::date + 6 and facts.units is not null
group by calendar.week;
