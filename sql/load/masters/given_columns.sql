select distinct attribute
from attributes
where kind = $kind;
