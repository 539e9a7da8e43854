-- One row per load that replaced figures which the table repeats, with their number and the load that first had them.
select
    held_by,
    count(*) as figures,
    max(repeats) as first_load
from placed
where repeats is not null
group by held_by
order by held_by;
