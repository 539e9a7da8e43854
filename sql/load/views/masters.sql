-- One row per product of the product master.
create or replace view products as
select id as product /* product_columns */
from current_attributes
where kind = 'product'
group by id;

-- One row per store that the stores file gave a life cycle.
create or replace view store_details as
select id as store /* store_columns */
from current_attributes
where kind = 'store'
group by id;
