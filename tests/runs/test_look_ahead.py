"""A forecast for a week must not know that week's sales, nor any later week's."""

import polars as pl
import pytest

from flows.backtest import backtest_flow
from tasks.workspace import Workspace
from tests.runs.support import SALES, WEEKS, assert_same, load, stored

OUTCOMES = ("actual", "scored_forecast")


# A store that does not report sends no drivers either, so it can be left out only where they count as unknown.
@pytest.mark.parametrize(("known_drivers", "silent_store"), [(True, ""), (False, "S0002")])
def test_a_weeks_sales_move_only_the_forecasts_made_after_it(shop, tmp_path, in_process, known_drivers, silent_store):
    changed_week = WEEKS[-3]
    in_week = pl.col("week") == changed_week
    factor = pl.when(~in_week).then(1).when(store="S0003").then(50).otherwise(2)
    other = Workspace(tmp_path)
    load(other, SALES.filter(~(in_week & (pl.col("store") == silent_store))).with_columns(pl.col("units") * factor))
    options = {"methods": ["casp", "naive-factor", "poet", "james-stein", "last-week"], "options": {"lead_time": 2}}
    options |= {"weeks": 4, "horizon": 2, "known_drivers": known_drivers}
    runs = [(place, backtest_flow(str(place.root), **options).run_id) for place in (shop, other)]

    for table in ("forecasts", "orders", "models"):
        before, after = (stored(*run, table).drop(OUTCOMES, strict=False) for run in runs)
        assert_same(after.filter(pl.col("origin") < changed_week), before.filter(pl.col("origin") < changed_week))
    before, after = (stored(*run, "forecasts").filter(origin=changed_week, method="casp") for run in runs)
    assert after["mean"].sum() > 1.01 * before["mean"].sum()


def test_a_backtests_forecast_is_the_one_made_from_only_the_earlier_weeks_and_the_plan(casp, shop, tmp_path):
    options = ("--quantile", 0.5, "--quantile", 0.95, "--method", "casp", "--horizon", 2)
    options += ("--out", tmp_path / "out.parquet")
    casp("backtest", "--weeks", 4, *options, cwd=shop.root)
    backtest = pl.read_parquet(tmp_path / "out.parquet").filter(origin=WEEKS[-4])

    then = Workspace(tmp_path)
    load(then, SALES.filter(pl.col("week") <= WEEKS[-4]))
    SALES.filter(pl.col("week").is_in(WEEKS[-3:-1])).drop("units").write_csv(tmp_path / "plan.csv")
    casp("forecast", "--plan", "plan.csv", *options, cwd=then.root)

    assert_same(pl.read_parquet(tmp_path / "out.parquet").drop(OUTCOMES), backtest)
