-- One row per incoming figure, with the part that it belongs to and the load that holds that part now.
-- It takes the part of a figure that it restates. Beside any other figure it starts a part of its own.
create or replace temp table placed as
with shared as (
    select
        date,
        second,
        store_key,
        product_key
    from earlier
    where part > 0 or not list_contains($restated::integer[], load_id)
),

parts as (
    select
        earlier.date,
        earlier.second,
        earlier.store_key,
        earlier.product_key,
        coalesce(
            arg_min(earlier.part, (earlier.units is distinct from incoming.units, earlier.part))
            filter (where list_contains($restated::integer[], earlier.load_id)),
            $load_id
        ) as part
    from earlier
    semi join shared using (date, second, store_key, product_key) -- noqa: ST07
    inner join incoming using (date, second, store_key, product_key) -- noqa: ST07
    group by earlier.date, earlier.second, earlier.store_key, earlier.product_key
),

sent as (
    select
        incoming.*,
        coalesce(parts.part, 0)::integer as part
    from incoming
    left join parts using (date, second, store_key, product_key) -- noqa: ST07
),

in_force as (
    select * from earlier
    where replaced_by is null
)

select
    sent.*,
    facts.load_id as held_by,
    facts.load_id is not null and least(
        sent.units is not distinct from facts.units,
        sent.out_of_stock is not distinct from facts.out_of_stock /* same */
    ) as is_same,
    null::integer as repeats
from sent
left join in_force as facts using (date, second, store_key, product_key, part); -- noqa: ST07

-- A figure that only says again what another load has since replaced. A column that was empty then says nothing.
update placed set repeats = facts.load_id
from replaced_facts as facts
where
    not placed.is_same
    and facts.date between $first_date and $last_date
    and list_contains($restated::integer[], facts.load_id)
    and placed.date = facts.date
    and placed.second = facts.second
    and placed.store_key = facts.store_key
    and placed.product_key = facts.product_key
    and placed.part = facts.part
    and least(
        placed.units = facts.units,
        facts.out_of_stock is null or placed.out_of_stock is not distinct from facts.out_of_stock /* said_before */
    );
