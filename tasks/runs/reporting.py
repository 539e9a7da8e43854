"""What the reports are told about a stored run."""

from datetime import UTC

from tasks.report import RunInfo
from tasks.warehouse.runs import Run


def run_info(run: Run) -> RunInfo:
    return RunInfo(run.run_id, run.created_at.replace(tzinfo=UTC), run.settings, trial=run.published_at is None)
