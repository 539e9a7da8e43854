-- One row per earlier load and way of comparing. Only the stores and dates that both have are counted, and no zeros.
with by_store_day as (
    select
        load_id,
        second >= 0 as by_time,
        date,
        store_key,
        count(*) filter (where units <> 0) as theirs,
        count(our_units) filter (where units <> 0) as shared,
        count(*) filter (where units <> 0 and units = our_units) as agreeing
    from met
    group by load_id, second >= 0, date, store_key
),

our_days as (
    select
        second >= 0 as by_time,
        date,
        store_key,
        count(*) filter (where units <> 0) as figures
    from ours
    group by second >= 0, date, store_key
)

select
    counts.load_id,
    counts.by_time,
    sum(our_days.figures)::bigint as ours,
    sum(counts.theirs)::bigint as theirs,
    sum(counts.shared)::bigint as shared,
    sum(counts.agreeing)::bigint as agreeing
from by_store_day as counts
inner join our_days
    on counts.by_time = our_days.by_time and counts.date = our_days.date and counts.store_key = our_days.store_key
group by counts.load_id, counts.by_time;
