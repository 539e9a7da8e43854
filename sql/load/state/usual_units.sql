-- What some stores sold of some products on a usual one of the eight weeks' dates that fall on a day's weekday.
-- Null if they have sales on that day itself.
with totals as (
    select
        date,
        sum(units) as units
    from sales_facts
    where
        date between $day::date - 56 and $day::date
        and ($day::date - date) % 7 = 0
        and store_key in (select unnest($stores::integer[]))
        and product_key in (select unnest($products::integer[]))
    group by date
)

select case when max(date) < $day then median(units) end as units
from totals;
