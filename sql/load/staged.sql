-- One row per good row of the table being loaded.
create or replace temp view staged as
select * from read_parquet(getvariable('staged_files'), hive_partitioning = false);
