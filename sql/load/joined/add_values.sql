update joined_facts set replaced_by = $load_id
from new_joined as sent
where
    joined_facts.replaced_by is null
    and joined_facts.name = sent.name
    and joined_facts.date = sent.date
    and joined_facts.store_key is not distinct from sent.store_key
    and joined_facts.product_key is not distinct from sent.product_key;

insert into joined_facts by name
select
    *,
    $load_id as load_id
from new_joined;
