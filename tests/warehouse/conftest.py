from datetime import date, datetime, timedelta
from itertools import count

import polars as pl
import pytest

from casp.tables import SCHEMAS
from tasks.runs.publishing import reason_to_withhold
from tasks.warehouse import connect, runs
from tasks.warehouse.published import refresh_published
from tasks.warehouse.runs import Run
from tasks.workspace import Workspace


@pytest.fixture
def workspace(tmp_path):
    # Characters that a glob, a hive partition or a SQL string would take for its own.
    root = tmp_path / "Pat's [shop] year=2025"
    root.mkdir()
    return Workspace(root)


@pytest.fixture
def add_run(workspace):
    """Store and publish a run with one forecast of 10 units for each of the given products."""
    numbers = count(1)

    def add(
        origin=date(2025, 1, 4),
        *,
        kind="forecast",
        products=("tea",),
        started=None,
        weekly=False,
        asked=None,
        whole=True,
    ):
        number = next(numbers)
        rows = [
            {"method": "casp", "product": product, "level": "store", "unit": "007", "forecast": 10.0}
            | {"origin": origin, "week": origin + timedelta(weeks=1), "horizon": 1, "quantile": 0.95}
            for product in products
        ]
        path = workspace.root / "rows.parquet"
        pl.DataFrame(rows, schema=SCHEMAS["forecasts"]).write_parquet(path)
        started = started or datetime(2025, 6, 1, 0, number)
        run = Run(
            f"run-{number:02}", kind, started, origin, len(products), 0, "v", {"methods": ["casp"]}, started, weekly
        )
        with connect(workspace, write=True) as connection:
            reason = reason_to_withhold(run, runs.list_runs(connection), asked=asked, live_feed_is_whole=whole)
            runs.add_run(connection, run, {"forecasts": [path]})
            run = run if reason else runs.mark_published(connection, run)
        path.unlink()
        refresh_published(workspace)
        return run

    return add
