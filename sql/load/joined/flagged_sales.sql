-- The weekly figures between two dates that have sales, and those of them that are flagged out of stock.
select
    count(*) as selling,
    count(*) filter (where out_of_stock) as flagged
from weekly_facts
where week between $first_date and $last_date and units > 0;
