-- One row per run and assumption that it made.
create table notes (
    run_id varchar not null,
    note varchar
);
