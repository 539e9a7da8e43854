insert into sales_facts by name
select
    incoming.*,
    $load_id as load_id
from incoming
anti join matches
    on
        incoming.date = matches.date
        and incoming.store_key = matches.store_key
        and incoming.product_key = matches.product_key
        and matches.is_same;
