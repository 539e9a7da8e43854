insert into store_weeks by name
with store_dates as (
    select
        date,
        store_key,
        count(*) as row_count
    from sales_facts
    where date between $first_week::date - 6 and $last_week::date + 6 and units is not null
    group by date, store_key
)

select
    calendar.week,
    store_dates.store_key,
    calendar.first_day,
    bit_or(1 << (store_dates.date - calendar.first_day)) as days,
    sum(store_dates.row_count) as row_count
from store_dates
inner join calendar on store_dates.date = calendar.date
where calendar.week between $first_week and $last_week
group by calendar.week, store_dates.store_key, calendar.first_day;
