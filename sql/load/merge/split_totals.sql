-- A load that replaced several pieces by one total, where the table now changes just one of those pieces.
with changed as (
    select * from placed
    where not is_same and repeats is null and not list_contains($restated::integer[], held_by)
)

select earlier.load_id
from earlier
semi join changed
    on
        earlier.load_id = changed.held_by
        and earlier.date = changed.date
        and earlier.store_key = changed.store_key
        and earlier.product_key = changed.product_key
where earlier.replaced_by is null
group by earlier.load_id, earlier.date, earlier.store_key, earlier.product_key
having bool_or(earlier.units is null) and bool_or(earlier.units is not null and earlier.second < 0)
order by earlier.load_id
limit 1;
