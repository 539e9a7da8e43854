select
    driver,
    fact_column
from driver_columns;
