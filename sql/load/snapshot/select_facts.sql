-- One row per week, store key and product key that a run reads.
set variable first_week = $first_week;
set variable last_week = $last_week;

create temp view snapshot as
select * from weekly_facts
where /* products */ week between getvariable('first_week') and getvariable('last_week');
