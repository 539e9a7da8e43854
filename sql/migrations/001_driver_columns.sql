-- One row per driver ever loaded, with the column that its first load added to sales_facts and replaced_facts.
create table driver_columns (
    driver varchar primary key,
    fact_column varchar not null
);
