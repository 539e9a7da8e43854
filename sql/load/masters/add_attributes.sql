insert into attributes by name
select
    *,
    $kind as kind,
    $load_id as load_id
from new_values
where not list_contains($levels::varchar[], attribute);
