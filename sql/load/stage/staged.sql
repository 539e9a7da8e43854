-- One row per good row of the table being loaded, but for those of weeks that had not ended.
set variable staged_files = $files;
set variable staged_until = $last_date;

create or replace temp view staged as
select * from read_parquet(getvariable('staged_files'), hive_partitioning = false)
where date <= getvariable('staged_until');
