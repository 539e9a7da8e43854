select 1 as found
from sales_facts as facts
where
    facts.date between $first_date and $last_date
    and facts.store_key between $first_store and $last_store
    and facts.product_key between $first_product and $last_product
limit 1; -- noqa: AM09
