select * from weekly_facts
where week <= $as_of;
