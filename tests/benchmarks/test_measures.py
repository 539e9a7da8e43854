import os
import sys
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from benchmarks.peers.series import TARGETS, weekly_series
from benchmarks.table import Table, at_least, at_most
from benchmarks.timing import time_process
from tasks.simulation.retailer import DRIVERS, Retailer


def test_a_table_says_whether_each_target_was_met():
    rows = [{"rows": 12345} | at_least(29.94, 30), at_most(0.01234, 3)]
    assert Table("Title", rows).markdown().splitlines()[2:] == [
        "| rows | ratio | target |",
        "| --: | --: | --- |",
        "| 12,345 | 29.9 | 30 times faster: missed |",
        "|  | 0.0123 | within 3 times: met |",
    ]


def test_peak_memory_counts_a_commands_workers(tmp_path):
    worker = "import time; held = b'x' * 200_000_000; time.sleep(2)"
    parent = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {worker!r}])"
    assert 2e8 < time_process([sys.executable, "-c", parent], tmp_path, os.environ).peak_bytes < 4e8


def test_a_failed_command_gives_no_timing(tmp_path):
    with pytest.raises(RuntimeError, match="status 1:\nbroken"):
        time_process([sys.executable, "-c", "raise SystemExit('broken')"], tmp_path, os.environ)


def test_a_gap_is_unknown_to_the_peers_and_no_dip_in_its_chain():
    weeks = [date(2024, 1, 1) + timedelta(weeks=number) for number in (0, 1, 2, 3, 0, 1, 3)]
    sales = pl.DataFrame(
        {"week": weeks, "store": list("aaaabbb"), "product": "tea", "units": [1.0, 2, 3, 4, 10, 20, 90]}
    )
    series = weekly_series(sales, pl.DataFrame({"store": ["a", "b"], "chain": "c"}), ())
    assert series["units"].to_list() == [11, 22, 18, 94, 1, 2, 3, 4, 10, 20, None, 90]


@pytest.mark.parametrize("target", TARGETS)
def test_lightgbm_sees_no_sales_after_the_origin(target):
    peer = pytest.importorskip("benchmarks.peers.lightgbm", reason="needs the dependency group peers")
    retailer = Retailer(stores=6, chains=2, products=1, weeks=60)
    origin, sales = retailer.last_week - timedelta(weeks=4), retailer.sales()

    def forecast(changed_from):
        changed = sales.with_columns(pl.col("units") * np.where(sales["week"] >= changed_from, 3, 1))
        features = peer.lag_features(weekly_series(changed, retailer.store_table(), DRIVERS))
        return peer.forecast_target(features, DRIVERS, target, [origin], 1, 1).sort("level", "unit", "quantile")

    plain = forecast(date.max)
    assert_frame_equal(forecast(origin + timedelta(weeks=1)), plain)
    assert not forecast(origin).equals(plain)
