-- One row per published adjustment of a store's week in `outcomes`, with what was then sold.
select
    adjustments.*,
    outcomes.actual
from adjustments
inner join final_runs on adjustments.run_id = final_runs.run_id and adjustments.method = final_runs.method
inner join outcomes
    on adjustments.week = outcomes.week and adjustments.unit = outcomes.store and adjustments.product = outcomes.product
where adjustments.level = 'store'
order by adjustments.adjustment;
