-- One row per store or product that a master names.
select id from current_attributes
where kind = $kind
union
select store as id from stores
where $kind = 'store';
