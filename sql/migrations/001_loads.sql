-- One row per file, sheet or database pull that changed anything. `kind` is sales, stores or settings.
-- `layout` is what the workspace remembered after the load, as JSON; `fingerprint` is a hash of its rows.
create table loads (
    load_id integer primary key,
    loaded_at timestamp not null,
    kind varchar not null,
    source varchar not null,
    first_date date,
    last_date date,
    new_rows bigint not null,
    corrected_rows bigint not null,
    unchanged_rows bigint not null,
    quarantined_rows bigint not null,
    fingerprint varchar,
    layout varchar not null,
    undone_at timestamp
);
