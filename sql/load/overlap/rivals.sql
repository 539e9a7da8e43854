-- One row per load among `$undecided` whose figures in force the table meets, where no load of `$same` has one.
with rivals as (
    select met.*
    from met
    anti join met as own
        on
            met.date = own.date
            and met.second = own.second
            and met.store_key = own.store_key
            and met.product_key = own.product_key
            and list_contains($same::integer[], own.load_id)
    where
        list_contains($undecided::integer[], met.load_id)
        and met.is_in_force
        and met.our_units is not null
        and (met.second >= 0) = list_contains($by_time::integer[], met.load_id)
),

named as (
    select
        rivals.*,
        store_keys.store,
        product_keys.product
    from rivals
    inner join store_keys on rivals.store_key = store_keys.store_key
    inner join product_keys on rivals.product_key = product_keys.product_key
),

left_out as (
    select named.*
    from named
    semi join quarantine as bad
        on
            named.load_id = bad.load_id
            and bad.mended_by is null
            and coalesce(named.date = bad.date, true)
            and coalesce(named.store = bad.store, true)
            and coalesce(named.product = bad.product, true)
)

select
    named.load_id,
    count(*) filter (where named.units <> 0) as figures,
    (
        select count(*) from left_out
        where left_out.load_id = named.load_id
    ) as with_bad_rows,
    list(distinct named.date) as dates,
    min(
        (named.units = named.our_units, named.date, named.store, named.product, named.units, named.our_units)
    ) filter (where named.units <> 0) as example
from named
group by named.load_id;
