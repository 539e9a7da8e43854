select
    load_id,
    fingerprint,
    layout
from loads
where undone_at is null or ($with_undone and fingerprint is not null)
order by load_id desc;
