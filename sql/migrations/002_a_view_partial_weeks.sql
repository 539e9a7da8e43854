-- One row per store and week of daily sales that lacks days because the data stop, not because the store was shut.
create or replace view partial_weeks as
with edges as (
    select
        week,
        store_key,
        first_day,
        days,
        -- The bits below the lowest set bit, and those above the highest.
        (days & -days) - 1 as days_before,
        128 - (2 << floor(log2(days))::integer) as days_after
    from store_weeks
),

dated as (
    select
        *,
        first_day + bit_count(days_before) as first_sale,
        first_day + 6 - bit_count(days_after) as last_sale
    from edges
),

store_weekdays as (
    select
        store_weeks.store_key,
        weekdays.weekday,
        count(*) as weeks,
        sum((store_weeks.days >> weekdays.weekday) & 1) as weeks_open
    from store_weeks
    cross join unnest([0, 1, 2, 3, 4, 5, 6]) as weekdays (weekday)
    group by store_weeks.store_key, weekdays.weekday
),

all_weekdays as (
    select
        weekday,
        sum(weeks_open) / sum(weeks) as share_of_weeks,
        sum(weeks_open) / sum(sum(weeks_open)) over () as share_of_days
    from store_weekdays
    group by weekday
),

-- A store's usual days are those on which it trades in most weeks. A new store is taken to be like the others.
usual_days as (
    select
        own.store_key,
        sum(
            (
                case when own.weeks < 4 then everyone.share_of_weeks else own.weeks_open / own.weeks end >= 0.7
            )::integer << own.weekday
        )::integer as days
    from store_weekdays as own
    inner join all_weekdays as everyone on own.weekday = everyone.weekday
    group by own.store_key
),

span as (
    select
        min(first_sale) as first_sale,
        max(last_sale) as last_sale
    from dated
),

-- The first and the last week are partial for every store if the days beyond the data matter to the chain.
cut_weeks as (
    select weeks.first_day
    from (select distinct dated.first_day from dated) as weeks
    cross join span
    cross join all_weekdays
    where weeks.first_day + all_weekdays.weekday not between span.first_sale and span.last_sale
    group by weeks.first_day
    having sum(all_weekdays.share_of_days) > 0.03 or any_value(span.last_sale - span.first_sale) < 6
),

-- So is a week with sales of a day that is not over, and one that lacks more than the one day of a holiday.
unfinished_weeks as (
    select week
    from dated
    where last_sale >= current_date
    union all
    select week
    from missing_days
    group by week
    having count(*) > 1
),

-- A long gap is seven days or more without a row.
gaps as (
    select
        *,
        coalesce(first_sale - lag(last_sale) over by_store > 7, true) as follows_gap,
        coalesce(lead(first_sale) over by_store - last_sale > 7, true) as precedes_gap
    from dated
    window by_store as (partition by store_key order by week)
)

select
    gaps.week,
    gaps.store_key
from gaps
inner join usual_days on gaps.store_key = usual_days.store_key
where
    gaps.first_day in (select cut_weeks.first_day from cut_weeks)
    or gaps.week in (select unfinished_weeks.week from unfinished_weeks)
    or (gaps.follows_gap and (gaps.days_before & usual_days.days) > 0)
    or (gaps.precedes_gap and (gaps.days_after & usual_days.days) > 0);
