-- The values of a file of flags or drivers that are new, and that are other than those in force.
select
    count(*) filter (where held.name is null) as new_rows,
    count(*) filter (
        where held.name is not null
        and (held.number is distinct from sent.number or held.word is distinct from sent.word)
    ) as corrected_rows
from new_joined as sent
left join joined_facts as held
    on
        held.replaced_by is null
        and sent.name = held.name
        and sent.date = held.date
        and sent.store_key is not distinct from held.store_key
        and sent.product_key is not distinct from held.product_key;
