"""The first steps of a run's work. They need neither the model nor Prefect, and can run while those are imported."""

from contextlib import ExitStack
from datetime import datetime

import polars as pl

from casp.model.schedule import weeks_needed
from tasks.runs.batching import batch_rows
from tasks.runs.once import once
from tasks.runs.request import RunRequest
from tasks.sources import read_input
from tasks.warehouse.runs import utc_now
from tasks.warehouse.snapshot import Snapshot, take_snapshot
from tasks.workspace.files import scratch


class Gathering:
    def __init__(self, request: RunRequest, resources: ExitStack) -> None:
        self.request = request
        self.folder = resources.enter_context(scratch(request.workspace))
        self.sales_read_at: datetime = request.started

    @once
    def inputs(self) -> dict[str, pl.DataFrame]:
        workspace, columns = self.request.workspace, self.request.columns
        return {kind: read_input(path, kind, workspace, columns) for kind, path in self.request.inputs.items()}

    @once
    def snapshot(self) -> Snapshot:
        request = self.request
        weeks = weeks_needed(request.options, request.backtest_weeks)
        snapshot = take_snapshot(
            request.workspace, self.folder, as_of=request.as_of, weeks=weeks, batch_rows=batch_rows(request)
        )
        self.sales_read_at = utc_now()
        return snapshot

    def do_all(self) -> None:
        self.inputs()
        self.snapshot()
