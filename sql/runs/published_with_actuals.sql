-- One row per published forecast of one of the latest $weeks weeks with sales, with what was then sold.
-- An aggregate is judged on the stores that were both forecast and reported, and its forecast is cut to their share.
with recent as (
    select
        week,
        store,
        product,
        units,
        out_of_stock
    from sales
    where week > (select max(store_weeks.week) from store_weeks) - 7 * $weeks::integer
),

final_runs as (
    select run_id
    from runs
    where kind = 'forecast' and published_at is not null
    qualify row_number() over (partition by origin order by published_at desc) = 1
),

published as (
    select forecasts.*
    from forecasts
    inner join final_runs on forecasts.run_id = final_runs.run_id
    where forecasts.week in (select recent.week from recent)
),

reporting as (
    select distinct
        week,
        store
    from recent
),

-- Feeds omit zero sales, so a store that reported other products sold none of this one.
outcomes as (
    select
        published.*,
        coalesce(recent.units, if($absent_is_zero::boolean, 0, null)) as sold
    from published
    inner join reporting on published.week = reporting.week and published.unit = reporting.store
    left join recent
        on published.week = recent.week and published.unit = recent.store and published.product = recent.product
    where published.level = 'store' and recent.out_of_stock is not true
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
    from reporting
),

store_totals as (
    select distinct
        run_id,
        method,
        product,
        unit as store,
        week,
        mean,
        sold
    from outcomes
    where sold is not null
),

sums as (
    select
        totals.run_id,
        totals.method,
        totals.product,
        memberships.level,
        memberships.unit,
        totals.week,
        sum(totals.sold) as sold,
        sum(totals.mean) as mean
    from store_totals as totals
    inner join memberships on totals.store = memberships.store
    group by totals.run_id, totals.method, totals.product, memberships.level, memberships.unit, totals.week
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
from outcomes
where sold is not null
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
        and published.method = sums.method
        and published.product = sums.product
        and published.level = sums.level
        and published.unit = sums.unit
        and published.week = sums.week
-- Under half of a chain says little about the forecast of the whole.
where sums.mean > published.mean / 2;
