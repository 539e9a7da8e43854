create temp table kept_facts as
select * from snapshot;

create or replace temp view snapshot as
select * from kept_facts;
