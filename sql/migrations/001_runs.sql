-- One row per finished forecast or backtest. Times are UTC.
create table runs (
    run_id varchar primary key,
    kind varchar not null check (kind in ('forecast', 'backtest')),
    created_at timestamp not null,
    -- The last week of sales that the run saw.
    origin date not null,
    products integer not null,
    fallback_products integer not null,
    data_version varchar not null,
    settings json not null,
    -- Null if a run that had seen later weeks was already published.
    published_at timestamp
);
