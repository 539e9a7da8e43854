-- One row per version of a figure, in force or replaced, for the dates and stores of the table being loaded.
set variable first_date = $first_date;
set variable last_date = $last_date;

create or replace temp table store_days as
select distinct
    date,
    store_key
from incoming;

create or replace temp view earlier as
with facts as (
    select * from replaced_facts
    union all by name
    select * from sales_facts
)

select facts.*
from facts
semi join store_days on facts.date = store_days.date and facts.store_key = store_days.store_key
where facts.date between getvariable('first_date') and getvariable('last_date');

-- Sales with times are compared one by one, and also by their day's total, which has no time.
create or replace temp view ours as
select
    date,
    second,
    store_key,
    product_key,
    units
from incoming
union all
select
    date,
    -1 as second,
    store_key,
    product_key,
    round(sum(units), 9) as units
from incoming
where second >= 0
group by date, store_key, product_key;

create or replace temp view theirs as
select
    load_id,
    date,
    second,
    store_key,
    product_key,
    units,
    replaced_by is null as is_in_force
from earlier
where units is not null
union all
select
    load_id,
    date,
    -1 as second,
    store_key,
    product_key,
    round(sum(units), 9) as units,
    bool_or(replaced_by is null) as is_in_force
from earlier
where second >= 0 and units is not null
group by load_id, date, store_key, product_key;

-- One row per earlier figure, with what the table says for the same date, time, store and product.
create or replace temp table met as
select
    theirs.*,
    ours.units as our_units
from theirs
left join ours
    on
        theirs.date = ours.date
        and theirs.second = ours.second
        and theirs.store_key = ours.store_key
        and theirs.product_key = ours.product_key;
