-- One row per whole week, store key and product key, where sales arrive by day.
create or replace view sold_weeks as
select
    calendar.week,
    facts.store_key,
    facts.product_key,
    round(sum(facts.units), 9) as units,
    bool_or(facts.out_of_stock) as out_of_stock /* drivers */
from dated_facts as facts
inner join calendar on facts.date = calendar.date
anti join partial_weeks on calendar.week = partial_weeks.week and facts.store_key = partial_weeks.store_key
group by calendar.week, facts.store_key, facts.product_key;
