delete from store_weeks
where week between $first_week and $last_week;
