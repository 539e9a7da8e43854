-- One row per store and level: the unit that the latest stores file to name both puts the store in.
create view stores as
select
    store,
    level,
    unit
from store_units
qualify load_id = max(load_id) over (partition by store, level);
