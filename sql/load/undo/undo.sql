-- Every version of the figures that the load changed, from all loads.
create or replace temp table versions as
with facts as (
    select * from replaced_facts
    union all by name
    select * from sales_facts
),

within_dates as (
    select * from facts
    where date between $first_date and $last_date
)

select within_dates.*
from within_dates
semi join within_dates as own
    on
        within_dates.date = own.date
        and within_dates.store_key = own.store_key
        and within_dates.product_key = own.product_key
        and within_dates.second = own.second
        and within_dates.part = own.part
        and own.load_id = $load_id;

delete from repeated_facts
where load_id = $load_id;

-- Figures that a later load repeated now belong to that load.
create or replace temp table remaining as
with heirs as (
    select
        versions.* exclude (load_id),
        min(repeats.load_id) as load_id
    from versions
    inner join repeated_facts as repeats
        on
            versions.date = repeats.date
            and versions.store_key = repeats.store_key
            and versions.product_key = repeats.product_key
            and versions.second = repeats.second
            and versions.part = repeats.part
    where
        versions.load_id = $load_id
        and repeats.load_id > versions.load_id
        and (versions.replaced_by is null or repeats.load_id < versions.replaced_by or repeats.repeats = $load_id)
    group by all
),

kept as (
    select * from versions
    where load_id <> $load_id
    union all by name
    select * from heirs
)

select
    * exclude (replaced_by),
    lead(load_id) over (partition by date, store_key, product_key, second, part order by load_id) as replaced_by
from kept;

delete from sales_facts as facts
using versions
where
    facts.load_id = versions.load_id
    and facts.date = versions.date
    and facts.store_key = versions.store_key
    and facts.product_key = versions.product_key
    and facts.second = versions.second
    and facts.part = versions.part;

delete from replaced_facts as facts
using versions
where
    facts.load_id = versions.load_id
    and facts.date = versions.date
    and facts.store_key = versions.store_key
    and facts.product_key = versions.product_key
    and facts.second = versions.second
    and facts.part = versions.part;

insert into sales_facts by name
select * exclude (replaced_by) from remaining
where replaced_by is null;

insert into replaced_facts by name
select * from remaining
where replaced_by is not null;

update repeated_facts set repeats = null
where repeats = $load_id;

delete from joined_facts
where load_id = $load_id;

update joined_facts set
    replaced_by = (
        select min(later.load_id)
        from joined_facts as later
        where
            later.load_id > $load_id
            and later.name = joined_facts.name
            and later.date = joined_facts.date
            and later.store_key is not distinct from joined_facts.store_key
            and later.product_key is not distinct from joined_facts.product_key
    )
where replaced_by = $load_id;

delete from attributes
where load_id = $load_id;

update quarantine set mended_by = null
where mended_by = $load_id;

delete from store_units
where load_id = $load_id;

delete from quarantine
where load_id = $load_id;

update loads set undone_at = make_timestamp(epoch_us(now()))
where load_id = $load_id;
