select
    count(*) as loads,
    max(loaded_at) as last_load,
    (
        select count(distinct [bad.load_id, bad.row_number]) from quarantine as bad
        where bad.mended_by is null
    ) as quarantined,
    (select count(distinct store_weeks.store_key) from store_weeks) as stores,
    (select count(distinct facts.product_key) from sales_facts as facts) as products
from loads
where undone_at is null;
