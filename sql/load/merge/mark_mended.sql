-- The bad rows of earlier loads that the table brings again. Many till rows share a date, store and product, so a bad
-- one is taken to be mended only by a new version of its file, or by a table of no more rows than are in quarantine.
update quarantine set mended_by = $load_id
from loads
where
    quarantine.load_id = loads.load_id
    and quarantine.mended_by is null
    and exists (
        select 1
        from incoming
        inner join store_keys on incoming.store_key = store_keys.store_key
        inner join product_keys on incoming.product_key = product_keys.product_key
        where
            quarantine.date = incoming.date
            and quarantine.store = store_keys.store
            and quarantine.product = product_keys.product
    )
    and (loads.row_kind <> 'items' or list_contains($version_of::varchar[], loads.source) or $is_mend);

-- Where a till row's date, store or product could not be read, the rest of it has to do.
update quarantine set mended_by = $load_id
from loads
where
    $is_mend
    and quarantine.load_id = loads.load_id
    and quarantine.mended_by is null
    and loads.row_kind = 'items'
    and exists (
        select 1
        from incoming
        inner join store_keys on incoming.store_key = store_keys.store_key
        inner join product_keys on incoming.product_key = product_keys.product_key
        where
            coalesce(quarantine.date = incoming.date, true)
            and coalesce(quarantine.store = store_keys.store, true)
            and coalesce(quarantine.product = product_keys.product, true)
    );
