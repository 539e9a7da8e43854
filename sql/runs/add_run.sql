insert into runs (
    run_id, kind, created_at, origin, products, fallback_products, data_version, settings, published_at
)
values (
    $run_id, $kind, $created_at, $origin, $products, $fallback_products, $data_version, $settings, $published_at
);
