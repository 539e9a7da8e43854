-- The one product with sales, or two if there are several.
select product
from product_keys
where
    product_key = (select min(facts.product_key) from sales_facts as facts)
    or product_key = (select max(facts.product_key) from sales_facts as facts);
