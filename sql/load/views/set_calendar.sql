delete from calendar;

insert into calendar by name
select * from new_calendar;
