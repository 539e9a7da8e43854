-- One row per week, store key and product key, with the flags and drivers that came in files of their own.
create or replace view weekly_facts as
with facts as (
    select * from sold_weeks /* empty_shelves */
)

select
    facts.week,
    facts.store_key,
    facts.product_key,
    facts.units /* drivers */
from facts /* joins */; -- noqa: CV06
