-- One row per load, store or product, and column of its master that is not a level. `kind` is store or product.
create table attributes (
    load_id integer not null,
    kind varchar not null,
    id varchar not null,
    attribute varchar not null,
    value varchar
);

-- One row per store or product and attribute: what the latest master to name both says.
create view current_attributes as
select
    kind,
    id,
    attribute,
    value
from attributes
qualify load_id = max(load_id) over (partition by kind, id, attribute);

-- Empty until a load defines them with their columns (load/views/masters.sql).
create view products as
select null::varchar as product
where false;

create view store_details as
select null::varchar as store
where false;
