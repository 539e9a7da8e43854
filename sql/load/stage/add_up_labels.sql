-- One row per week, store and product. Copies count once, and rows that a label tells apart add up.
create or replace temp table repeated_keys as
select
    date,
    store_key,
    product_key
from staged
group by date, store_key, product_key
having count(*) > 1;

create or replace temp table versions as
select distinct staged.* exclude ("row") -- noqa: RF02
from staged
semi join repeated_keys using (date, store_key, product_key); -- noqa: ST07

create or replace temp table contradicted as
select distinct
    date,
    store_key,
    product_key
from versions
qualify count(*) over (partition by date, store_key, product_key, label) > 1;

create or replace temp view figures as
select staged.* exclude (label, unused) -- noqa: RF02
from staged
anti join repeated_keys using (date, store_key, product_key) -- noqa: ST07
union all by name
select
    versions.date,
    versions.second,
    versions.store_key,
    versions.product_key,
    round(sum(versions.units), 9) as units,
    bool_or(versions.out_of_stock) as out_of_stock /* drivers */
from versions
anti join contradicted using (date, store_key, product_key) -- noqa: ST07
group by versions.date, versions.second, versions.store_key, versions.product_key;

-- The rows that were added to another.
select count(*) - count(distinct [versions.date - date '1970-01-01', versions.store_key, versions.product_key]) as added
from versions
anti join contradicted using (date, store_key, product_key); -- noqa: ST07
