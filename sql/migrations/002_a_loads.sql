-- `kind` may now also be products or joined. Figures are compared one by one, so their hash has no further use.
alter table loads drop column fingerprint;

-- What its rows were: totals, each a whole figure; items, such as till sales, which add up to figures; or returns.
alter table loads add column row_kind varchar default 'totals';

-- The unused columns that had one value throughout, such as a till's or a channel's name, as JSON.
alter table loads add column labels varchar default '{}';

-- When its file was last written, in nanoseconds since 1970.
alter table loads add column written_ns bigint;

-- The sources of which it was a new version, and those to whose figures it added.
alter table loads add column version_of varchar[];
alter table loads add column adds_to varchar[];

-- The --overlap and --look-alikes that it was given, which hold for its source from then on.
alter table loads add column overlap varchar;
alter table loads add column look_alikes varchar;

-- An earlier load of days that left rows out may have been of till rows, whose mended rows must not replace their days.
update loads set row_kind = 'items'
where quarantined_rows > 0 and json_extract_string(layout, '$.grain') = 'daily';
