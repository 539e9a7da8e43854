-- One row per forecast run, method, product and unit: the parts of the coming week's mean.
create table explanations (
    run_id varchar not null,
    method varchar,
    product varchar,
    level varchar,
    unit varchar,
    base double,
    season double,
    promotion double,
    shrinkage double,
    shrinkage_factor double
);
