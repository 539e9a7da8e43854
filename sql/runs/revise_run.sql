update runs set revision = revision + 1
where run_id = $run_id;
