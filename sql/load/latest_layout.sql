-- The layout after the latest load that stands, and whether every load of sales has been undone.
select
    arg_max(layout, load_id) filter (where undone_at is null) as layout,
    bool_and(undone_at is not null) filter (where kind = 'sales') as sales_undone
from loads;
