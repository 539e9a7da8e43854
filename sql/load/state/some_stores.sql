-- The one store with sales, or two if there are several.
select store
from store_keys
where
    store_key = (select min(weeks.store_key) from store_weeks as weeks)
    or store_key = (select max(weeks.store_key) from store_weeks as weeks);
