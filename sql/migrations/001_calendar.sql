-- One row per date from the first sale to the last, with the week that it counts in and that week's first day.
create table calendar (
    date date not null,
    week date not null,
    first_day date not null
);
