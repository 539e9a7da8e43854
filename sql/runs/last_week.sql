select max(week) as last_week from sales;
