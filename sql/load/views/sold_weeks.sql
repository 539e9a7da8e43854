-- One row per week, store key and product key, where sales arrive by week.
create or replace view sold_weeks as
select
    date as week,
    store_key,
    product_key,
    units,
    out_of_stock /* drivers */
from dated_facts;
