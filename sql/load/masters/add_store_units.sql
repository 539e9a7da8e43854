insert into store_units by name
select
    $load_id as load_id,
    id as store,
    attribute as level,
    value as unit
from new_values
where list_contains($levels::varchar[], attribute);
