-- Put the placed figures in force, and keep those that they replace.
create or replace temp view corrections as
select * from placed
where held_by is not null and not is_same and repeats is null;

insert into replaced_facts by name
select
    facts.*,
    $load_id as replaced_by
from sales_facts as facts
semi join corrections using (date, second, store_key, product_key, part) -- noqa: ST07
where facts.date between $first_date and $last_date;

delete from sales_facts as facts
using corrections
where
    facts.date = corrections.date
    and facts.second = corrections.second
    and facts.store_key = corrections.store_key
    and facts.product_key = corrections.product_key
    and facts.part = corrections.part
    and facts.date between $first_date and $last_date;

insert into repeated_facts by name
select
    $load_id as load_id,
    date,
    second,
    store_key,
    product_key,
    part,
    repeats
from placed
where is_same or repeats is not null;

insert into sales_facts by name
select
    * exclude (held_by, is_same, repeats),
    $load_id as load_id
from placed
where not is_same and repeats is null;
