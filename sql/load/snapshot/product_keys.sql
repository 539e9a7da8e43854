select product_key
from product_keys
where list_contains($products::varchar[], product);
