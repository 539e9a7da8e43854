update runs set published_at = $published_at
where run_id = $run_id;
