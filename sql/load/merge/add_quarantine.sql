-- A bad row that is sent again is not mended, and is not listed twice.
update quarantine set mended_by = null
where mended_by = $load_id and record in (select new_problems.record from new_problems);

insert into quarantine by name
select
    $load_id as load_id,
    $source as source,
    sent."row" as row_number,
    sent."column" as column_name,
    sent.value,
    sent.problem,
    sent.record,
    sent.week as date,
    sent.store,
    sent.product
from new_problems as sent
anti join quarantine on sent.record = quarantine.record and sent.value is not distinct from quarantine.value;
