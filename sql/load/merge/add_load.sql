insert into loads by name
select
    make_timestamp(epoch_us(now())) as loaded_at,
    $load_id as load_id,
    $kind as kind,
    $source as source,
    $first_date as first_date,
    $last_date as last_date,
    $new_rows as new_rows,
    $corrected_rows as corrected_rows,
    $unchanged_rows as unchanged_rows,
    $quarantined_rows as quarantined_rows,
    $row_kind as row_kind,
    $written_ns as written_ns,
    $restates as restates,
    $adds_to as adds_to,
    $overlap as overlap,
    $look_alikes as look_alikes,
    $layout as layout;
