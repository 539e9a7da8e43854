-- One row per run, method, product and origin: K, the spikes, tau and beta.
create table models (
    run_id varchar not null,
    method varchar,
    product varchar,
    origin date,
    status varchar,
    message varchar,
    stores integer,
    weeks integer,
    k integer,
    noise double,
    tau double,
    beta double,
    spikes double[],
    zeta double[],
    eigenvalues double[],
    thresholds double[]
);
