"""The steps that forecasts and backtests share."""
