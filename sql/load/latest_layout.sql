-- The layout after the latest load that stands, and whether every load of sales has been undone.
select
    layout,
    (select bool_and(sales.undone_at is not null) from loads as sales where sales.kind = 'sales') as sales_undone
from loads
where undone_at is null
order by load_id desc
limit 1;
