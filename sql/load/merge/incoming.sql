-- One row per date, time, store and product of the table being loaded.
create or replace temp view incoming as
select * exclude ("row") from staged;
