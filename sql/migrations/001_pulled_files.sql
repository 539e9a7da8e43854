-- One row per version of a file that was pulled from a configured source, so that it is not read again.
create table pulled_files (
    source varchar not null,
    bytes bigint not null,
    modified_ns bigint not null
);
