-- One row per repeated week, store and product whose rows all agree.
create or replace temp table merged as
with versions as (
    select distinct
        date,
        store_key,
        product_key,
        units,
        out_of_stock /* drivers */
    from repeated_rows
)

select * from versions
qualify count(*) over (partition by date, store_key, product_key) = 1
order by date;
