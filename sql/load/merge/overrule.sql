update placed set repeats = null
where list_contains($overruled::integer[], held_by);
