-- The bad rows of earlier loads that the table being loaded brings again.
update quarantine set mended_by = $load_id
where
    quarantine.mended_by is null
    and list_contains($mended::integer[], quarantine.load_id)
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
