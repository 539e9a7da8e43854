-- A date, store and product may now have several figures in force, which add up: one for each `second` of the day
-- at which a till sold it (-1 if the sales have no times), and one for each `part` that another source added.
alter table sales_facts add column second integer default -1;
alter table sales_facts add column part integer default 0;
alter table replaced_facts add column second integer default -1;
alter table replaced_facts add column part integer default 0;
alter table repeated_facts add column second integer default -1;
alter table repeated_facts add column part integer default 0;

-- The load whose figure was repeated, where a correction had replaced it by then.
alter table repeated_facts add column repeats integer;

-- The load that brought the row again, mended.
alter table quarantine add column mended_by integer;
