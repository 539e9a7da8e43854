# The deployments. `casp serve` registers them by itself; for your own server see docs/scheduling.md.
name: casp

build:
  # The workspace is CASP_WORKSPACE, or else the folder in which `prefect deploy` runs.
  - casp.deployments.workspace:
      id: workspace

# Workers import the flows from the installed casp-forecast package.
pull: []

definitions:
  common: &common
    parameters:
      workspace: "{{ workspace.folder }}"
    concurrency_limit: 1
    work_pool:
      name: casp
      job_variables:
        env:
          DO_NOT_TRACK: "1"

deployments:
  - <<: *common
    name: weekly
    entrypoint: casp.deployments.weekly_flow
    description: Pull new sales, check the feed, forecast and report, then score the earlier forecasts.
    schedules:
      - cron: 0 6 * * MON
        timezone: UTC

  - <<: *common
    name: monthly-backtest
    entrypoint: casp.deployments.monthly_backtest_flow
    description: Replay the last weeks once a month, to see how the forecast is doing.
    schedules:
      - cron: 0 22 1 * *
        timezone: UTC

  - <<: *common
    name: load
    entrypoint: casp.deployments.load_flow
    description: Load sales now, from the given files or else from the configured sources.

  - <<: *common
    name: forecast
    entrypoint: casp.deployments.forecast_flow
    description: Forecast now, from the sales in the warehouse.

  - <<: *common
    name: backtest
    entrypoint: casp.deployments.backtest_flow
    description: Backtest now, with methods and weeks of your choice.

  - <<: *common
    name: inventory-backtest
    entrypoint: casp.deployments.inventory_backtest_flow
    description: Replay the last weeks with stock, to see what CASP's orders would have cost.
