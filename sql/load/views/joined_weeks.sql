-- One row per column, week, store key and product key of the files of flags and drivers, under each way to roll up.
create or replace view joined_weeks as
with weeks as (
    select distinct
        week,
        first_day
    from calendar
),

days as (
    select
        weeks.week,
        weeks.first_day + weekdays.weekday as date
    from weeks
    cross join unnest([0, 1, 2, 3, 4, 5, 6]) as weekdays (weekday)
)

select
    joined.name,
    days.week,
    joined.store_key,
    joined.product_key,
    round(avg(joined.number) filter (where joined.number > 0), 9) as price,
    round(avg(joined.number), 9) as mean,
    round(sum(joined.number), 9) as sum,
    max(joined.number) as max,
    arg_min(joined.word, joined.date) as words
from joined_facts as joined
inner join days on joined.date = days.date
where joined.replaced_by is null
group by joined.name, days.week, joined.store_key, joined.product_key;
