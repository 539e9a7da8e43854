-- One row per forecast run and held order line that `casp release` let into the order file.
create table releases (
    run_id varchar not null,
    store varchar,
    depot varchar,
    product varchar not null,
    released_at timestamp not null
);
