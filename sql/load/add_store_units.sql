insert into store_units by name
select
    *,
    $load_id as load_id
from new_units;
