"""What the model learnt is used again, and that never changes a result."""

import os
import shutil
from datetime import timedelta

import polars as pl
import pytest

from casp.model.learning import Fit
from tasks.loading.undo import undo_load
from tasks.runs import kept
from tasks.runs.request import check_request
from tasks.runs.work import open_work
from tests.runs.support import SALES, WEEKS, assert_same, load


def forecasts(shop, **options):
    with open_work(check_request(str(shop.root), "forecast", options)) as work:
        work.fit(*work.pieces())
        return work.results().scan("forecasts").collect()


@pytest.fixture
def learns(shop, monkeypatch):
    """Whether a run had to learn. Its results must be those of a run that has nothing kept."""
    real, calls = Fit.learn, []
    monkeypatch.setattr(Fit, "learn", lambda *arguments, **more: calls.append(1) or real(*arguments, **more))

    def run(**options):
        calls.clear()
        found, has_learnt = forecasts(shop, **options), bool(calls)
        aside = shop.learnt.rename(shop.root / "aside")
        assert_same(found, forecasts(shop, **options))
        shutil.rmtree(shop.learnt)
        aside.rename(shop.learnt)
        return has_learnt

    return run


def test_a_new_week_learns_nothing_but_a_correction_an_undo_or_a_setting_gives_a_fresh_runs_results(shop, learns):
    assert learns()
    load(shop, SALES.filter(week=WEEKS[-1]).with_columns(pl.col("week") + timedelta(weeks=1)))
    assert not learns()
    load(shop, SALES.filter(week=WEEKS[10], product="Coffee").with_columns(pl.col("units") * 2))
    assert learns()
    undo_load(shop)
    assert not learns()
    assert not learns(service_level=0.8)
    assert learns(without=["seasons"])

    for path in shop.learnt.iterdir():
        path.write_bytes(path.read_bytes()[:-1])
    assert learns()


def test_what_was_used_longest_ago_makes_room(shop, monkeypatch):
    monkeypatch.setattr(kept, "MOST_BYTES", 2500)
    store = kept.Kept(shop)
    store["first"], store["second"] = bytes(1000), bytes(1000)
    for path in shop.learnt.iterdir():
        os.utime(path, (0, 0))
    assert store["first"] == bytes(1000)
    store["third"] = bytes(1000)
    assert set(store) == {"first", "third"}
