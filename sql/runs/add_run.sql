insert into runs (
    run_id, kind, created_at, origin, products, fallback_products, data_version, settings, by_weekly_job, sales_read_at
)
values (
    $run_id, $kind, $created_at, $origin, $products, $fallback_products, $data_version, $settings, $by_weekly_job,
    $sales_read_at
);
