-- One row per finished forecast, backtest or inventory backtest. Times are UTC.
alter table runs rename to runs_of_format_1;

create table runs (
    run_id varchar primary key,
    kind varchar not null,
    created_at timestamp not null,
    -- The last week of sales that the run saw.
    origin date not null,
    products integer not null,
    fallback_products integer not null,
    data_version varchar not null,
    settings json not null,
    -- Null for a trial: a run that was never published.
    published_at timestamp,
    by_weekly_job boolean not null,
    sales_read_at timestamp not null,
    -- How often held orders were released.
    revision integer not null default 0
);

insert into runs by name
select
    *,
    -- Format 1 kept no mark of the weekly job, which alone asks for a forecast as of its own day.
    coalesce(
        kind = 'forecast' and abs(json_extract_string(settings, '$.as_of')::date - created_at::date) <= 1, false
    ) as by_weekly_job,
    created_at as sales_read_at
from runs_of_format_1;

drop table runs_of_format_1;
