-- One row per date, store and product of the table being loaded, where none is repeated.
create or replace temp view incoming as
select * exclude ("row") from staged;
