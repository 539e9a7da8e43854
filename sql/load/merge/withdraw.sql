-- A row without units for each figure in force that the table does not name, but makes void.
insert into placed by name
with in_force as (
    select * from earlier
    where replaced_by is null and units is not null
),

unnamed as (
    select in_force.*
    from in_force
    anti join placed using (date, second, store_key, product_key, part) -- noqa: ST07
),

our_totals as (
    select
        placed.date,
        placed.store_key,
        placed.product_key,
        round(sum(placed.units), 9) as units,
        bool_or(placed.second >= 0) as has_times,
        bool_or(placed.held_by is not null and not placed.is_same) as corrects
    from placed
    semi join unnamed using (date, store_key, product_key) -- noqa: ST07
    group by placed.date, placed.store_key, placed.product_key
    having count(placed.repeats) = 0
),

their_totals as (
    select
        in_force.date,
        in_force.store_key,
        in_force.product_key,
        round(sum(in_force.units), 9) as units
    from in_force
    semi join our_totals using (date, store_key, product_key) -- noqa: ST07
    group by in_force.date, in_force.store_key, in_force.product_key
),

-- A total stands for all of its restated pieces, and for a part by which nearly all of its figures have grown.
outweighed as (
    select unnamed.*
    from unnamed
    inner join our_totals using (date, store_key, product_key) -- noqa: ST07
    inner join their_totals using (date, store_key, product_key) -- noqa: ST07
    where not (our_totals.has_times and unnamed.second >= 0)
    window by_load as (partition by unnamed.load_id)
    qualify
        list_contains($restated::integer[], unnamed.load_id)
        or avg((our_totals.corrects and our_totals.units = their_totals.units)::integer) over by_load >= 0.9
),

-- The days of which the table repeats most till sales. One that runs on past them may start within its first.
repeated_days as (
    select
        load_id,
        date,
        store_key
    from met
    where second >= 0 and list_contains($restated::integer[], load_id)
    group by load_id, date, store_key
    having 2 * count(our_units) > count(*) or list_contains($retimed::integer[], load_id)
),

span as (
    select
        min((placed.date, placed.second)) as first_sale,
        max((placed.date, placed.second))
        > (select max((in_force.date, in_force.second)) from in_force) as runs_on
    from placed
    where placed.second >= 0
),

voided as (
    select unnamed.*
    from unnamed
    semi join repeated_days using (load_id, date, store_key) -- noqa: ST07
    cross join span
    where
        (unnamed.date, unnamed.second) > span.first_sale
        or not span.runs_on
        or list_contains($retimed::integer[], unnamed.load_id)
),

void as (
    select * from outweighed
    union
    select * from voided
    union
    -- A database answers in full for each store and date that it has.
    select * from unnamed
    where list_contains($answered::integer[], load_id)
)

select
    date,
    second,
    store_key,
    product_key,
    part,
    load_id as held_by,
    false as is_same
from void;
