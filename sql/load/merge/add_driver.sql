insert into driver_columns values ($driver, $fact_column);
