"""HTML reports for people, and artifacts for the Prefect UI."""

from tasks.report.artifacts import (
    publish_backtest_artifacts,
    publish_forecast_artifacts,
    publish_inventory_artifacts,
    publish_table_artifact,
)
from tasks.report.backtest import write_backtest_report
from tasks.report.forecast import write_forecast_report, write_pair_page
from tasks.report.inventory import write_inventory_report
from tasks.report.run import Background, RunInfo

__all__ = [
    "Background",
    "RunInfo",
    "publish_backtest_artifacts",
    "publish_forecast_artifacts",
    "publish_inventory_artifacts",
    "publish_table_artifact",
    "write_backtest_report",
    "write_forecast_report",
    "write_inventory_report",
    "write_pair_page",
]
