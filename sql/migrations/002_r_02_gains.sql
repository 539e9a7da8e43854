-- One row per backtest, product (null for all together), level, horizon, quantile and `reference`: the loss of the
-- run's first method over that of a simple rule or of the user's own forecast. The columns are those of loss_ratios.
create table gains as
select * from loss_ratios
where false;
