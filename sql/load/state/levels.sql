select distinct level from store_units;
