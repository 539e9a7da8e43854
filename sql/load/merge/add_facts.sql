insert into sales_facts by name
select
    *,
    $load_id as load_id
from incoming;
