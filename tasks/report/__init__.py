"""HTML reports for people, and artifacts for the Prefect UI."""

from tasks.report.artifacts import publish_forecast_artifacts, publish_table_artifact
from tasks.report.forecast import write_forecast_report
from tasks.report.run import RunInfo

__all__ = ["RunInfo", "publish_forecast_artifacts", "publish_table_artifact", "write_forecast_report"]
