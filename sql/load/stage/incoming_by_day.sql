-- One row per day, store and product of the table being loaded.
create or replace temp view incoming as
select * from merged;
