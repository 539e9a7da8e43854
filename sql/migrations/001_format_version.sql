-- One row: the number of the last migration applied.
create table format_version as
select 0 as format_number;
