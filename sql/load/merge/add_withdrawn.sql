-- A row without units for each fact that a database no longer returns, though it has others for that store and date.
insert into merged by name
select
    facts.date,
    facts.store_key,
    facts.product_key
from sales_facts as facts
semi join loads on facts.load_id = loads.load_id and loads.source = $source
semi join staged on facts.date = staged.date and facts.store_key = staged.store_key
anti join staged as kept
    on
        facts.date = kept.date
        and facts.store_key = kept.store_key
        and facts.product_key = kept.product_key
where facts.date between $first_date and $last_date and facts.units is not null;
