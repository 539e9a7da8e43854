-- One row per day amid daily sales on which no store has a row, though that weekday nearly always has sales.
-- Christmas and New Year are no surprise.
create view missing_days as
with weeks as (
    select
        week,
        first_day,
        bit_or(days) as days
    from store_weeks
    group by week, first_day
),

days as (
    select
        weeks.week,
        weekdays.weekday,
        weeks.first_day + weekdays.weekday as date,
        (weeks.days >> weekdays.weekday) & 1 = 1 as has_sales
    from weeks
    cross join unnest([0, 1, 2, 3, 4, 5, 6]) as weekdays (weekday)
),

span as (
    select
        min(date) as first_sale,
        max(date) as last_sale
    from days
    where has_sales
),

counted as (
    select
        days.week,
        days.date,
        days.has_sales,
        sum(days.has_sales::integer) over same_weekday as weeks_open,
        sum((not days.has_sales)::integer) over same_weekday as weeks_shut
    from days
    cross join span
    where
        days.date between span.first_sale and span.last_sale
        and strftime(days.date, '%m-%d') not in ('12-24', '12-25', '12-26', '12-31', '01-01', '01-02')
    window same_weekday as (partition by days.weekday)
)

select
    week,
    date
from counted
where not has_sales and weeks_open > weeks_shut and weeks_shut <= 2 + weeks_open / 10;
