delete from sales_facts as facts
using matches
where
    facts.date = matches.date
    and facts.store_key = matches.store_key
    and facts.product_key = matches.product_key
    and not matches.is_same
    and facts.date between $first_date and $last_date;
