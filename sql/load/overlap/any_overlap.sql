select 1 as found
from sales_facts as facts
where
    facts.date between $first_date and $last_date
    and facts.store_key between $first_store_key and $last_store_key
    and facts.product_key between $first_product_key and $last_product_key
limit 1; -- noqa: AM09
