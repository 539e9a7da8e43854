delete from same_days
where load_id is null;

create or replace temp view incoming as
select staged.* exclude ("row") -- noqa: RF02
from staged
anti join same_days on staged.date = same_days.date and staged.store_key = same_days.store_key;
