"""HTML reports for people, and artifacts for the Prefect UI."""

from importlib import import_module

from tasks.report.artifacts import (
    publish_backtest_artifacts,
    publish_forecast_artifacts,
    publish_inventory_artifacts,
    publish_table_artifact,
)
from tasks.report.backtest import write_backtest_report
from tasks.report.forecast import Draft, draft_forecast_report, write_pair_page
from tasks.report.inventory import write_inventory_report
from tasks.report.page import prepare_page
from tasks.report.run import Background, RunInfo

__all__ = [
    "Background",
    "Draft",
    "RunInfo",
    "draft_forecast_report",
    "prepare_report",
    "publish_backtest_artifacts",
    "publish_forecast_artifacts",
    "publish_inventory_artifacts",
    "publish_table_artifact",
    "write_backtest_report",
    "write_inventory_report",
    "write_pair_page",
]


def prepare_report(kind: str) -> None:
    """Get ready for this kind of run's report and plots, while a core is idle."""
    prepare_page(f"{kind}.html")
    import_module("tasks.report.plots")
