-- One row per published forecast of a week in `outcomes`, with what was then sold.
-- `outcomes` has the sales that count, by week, store and product, and `final_runs` each week's run and its method.
-- An aggregate is judged on the stores that were both forecast and reported, and its forecast is cut to their share.
with published as (
    select forecasts.*
    from forecasts
    inner join final_runs on forecasts.run_id = final_runs.run_id and forecasts.method = final_runs.method
    where forecasts.week in (select distinct outcomes.week from outcomes)
),

of_stores as (
    select
        published.*,
        outcomes.actual as sold
    from published
    inner join outcomes
        on published.week = outcomes.week and published.unit = outcomes.store and published.product = outcomes.product
    where published.level = 'store' and outcomes.actual is not null
),

memberships as (
    select
        store,
        level,
        unit
    from stores
    union all
    select distinct
        store,
        'total' as level,
        'total' as unit
    from outcomes
),

store_totals as (
    select distinct
        run_id,
        product,
        unit as store,
        week,
        mean,
        sold
    from of_stores
),

sums as (
    select
        totals.run_id,
        totals.product,
        memberships.level,
        memberships.unit,
        totals.week,
        sum(totals.sold) as sold,
        sum(totals.mean) as mean
    from store_totals as totals
    inner join memberships on totals.store = memberships.store
    group by totals.run_id, totals.product, memberships.level, memberships.unit, totals.week
)

select
    method,
    product,
    level,
    unit,
    week,
    horizon,
    quantile,
    forecast,
    mean,
    sold as actual
from of_stores
union all
select
    published.method,
    published.product,
    published.level,
    published.unit,
    published.week,
    published.horizon,
    published.quantile,
    published.forecast * sums.mean / published.mean as forecast,
    sums.mean,
    sums.sold as actual
from published
inner join sums
    on
        published.run_id = sums.run_id
        and published.product = sums.product
        and published.level = sums.level
        and published.unit = sums.unit
        and published.week = sums.week
-- Under half of a chain says little about the forecast of the whole.
where sums.mean > published.mean / 2;
