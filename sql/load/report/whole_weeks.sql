-- One row per week of daily sales, with its numbers of stores whose week is whole and partial.
select
    store_weeks.week,
    count(*) - count(partial_weeks.week) as stores,
    count(partial_weeks.week) as partial
from store_weeks
left join partial_weeks on store_weeks.week = partial_weeks.week and store_weeks.store_key = partial_weeks.store_key
group by store_weeks.week
order by store_weeks.week;
