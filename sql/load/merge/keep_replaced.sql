insert into replaced_facts by name
select
    facts.*,
    $load_id as replaced_by
from sales_facts as facts
inner join matches
    on
        facts.date = matches.date
        and facts.store_key = matches.store_key
        and facts.product_key = matches.product_key
where not matches.is_same and facts.date between $first_date and $last_date;
