"""What holds for any sales: no look-ahead, no dependence on units or batches, and coherent results."""

from typing import get_args

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from casp.engine import Job, Survey, combine, learn, run_batch, survey
from casp.model.schedule import weeks_needed
from casp.options import Method, Options
from casp.tables import Tables
from tasks.simulation.retailer import DRIVERS, Retailer
from tests.model.support import backtest, chains, forecast, rows

RETAILER = Retailer(stores=40, chains=4, products=3, weeks=80, seed=3)
STORES = RETAILER.store_table()
KEY = ["method", "product", "level", "unit", "week"]


@pytest.fixture(scope="module")
def sales():
    """A brisk seller, a slow one whose zeros have no row, and one that starts late."""
    whole = RETAILER.sales()
    thinned = pl.Series(np.random.default_rng(0).binomial(whole["units"].cast(int), 0.02)).cast(float)
    whole = whole.with_columns(units=pl.when(product="Ice cream").then(thinned).otherwise("units"))
    early = pl.col("week") < whole["week"].unique().sort()[-9]
    return whole.filter(pl.col("units") > 0, ~(early & (pl.col("product") == "Orange juice")))


def assert_same(left, right, columns, rtol=1e-6):
    assert len(left)
    assert_frame_equal(left.select(columns), right.select(columns), check_row_order=False, rel_tol=rtol, abs_tol=1e-6)


@pytest.mark.parametrize("known_drivers", [True, False])
def test_changing_a_week_moves_no_forecast_for_it_or_before_it(sales, known_drivers):
    changed_week = sales["week"].unique().sort()[-4]
    is_changed = pl.col("week") == changed_week
    changed = sales.with_columns(units=pl.when(is_changed).then(pl.col("units") * 7.3).otherwise("units"))
    changed = changed.filter(~is_changed | (pl.col("store") != "S0003") | known_drivers)
    options = {"weeks": 12, "drivers": DRIVERS, "horizon": 2, "known_drivers": known_drivers}
    before, after = (backtest(frame, STORES, **options).forecasts for frame in (sales, changed))
    columns, unseen = [*KEY, "horizon", "quantile", "forecast", "mean"], pl.col("origin") < changed_week
    assert_same(before.filter(unseen), after.filter(unseen), columns)
    assert after.filter(~unseen)["forecast"].sum() != pytest.approx(before.filter(~unseen)["forecast"].sum(), rel=0.01)


@pytest.mark.parametrize("known_drivers", [True, False])
@pytest.mark.parametrize("back", [4, 7, 11])
def test_a_backtest_is_the_forecast_at_a_past_date(sales, known_drivers, back):
    origin = sales["week"].unique().sort()[-back]
    options = {"drivers": DRIVERS, "horizon": 3, "lead_time": 2, "methods": ("casp", "naive-factor", "last-week")}
    past = backtest(sales, STORES, weeks=12, known_drivers=known_drivers, **options)
    plan = sales.filter(pl.col("week") > origin).drop("units") if known_drivers else None
    live = forecast(sales.filter(pl.col("week") <= origin), STORES, plan=plan, **options)
    assert_same(past.forecasts.filter(origin=origin), live.forecasts, [*KEY, "quantile", "forecast", "mean"])
    assert_same(past.orders.filter(origin=origin), live.orders, [*KEY, "order_up_to"])
    assert_same(forecast(sales, STORES, plan=plan, as_of=origin, **options).orders, live.orders, [*KEY, "order_up_to"])


@pytest.mark.parametrize("factor", [1e-4, 12, 3.3e6])
def test_changing_the_units_of_sales_changes_only_the_units_of_forecasts(sales, factor):
    plain = forecast(sales, STORES, drivers=DRIVERS)
    scaled = forecast(sales.with_columns(pl.col("units") * factor, pl.col("price") * 100), STORES, drivers=DRIVERS)
    assert_same(plain.forecasts, scaled.forecasts.with_columns(pl.col("forecast") / factor), [*KEY, "forecast"])
    assert_same(plain.models, scaled.models, ["product", "k", "tau", "beta"])


def test_results_do_not_depend_on_batches_or_the_order_of_rows(sales):
    batches = sales.sample(fraction=1, shuffle=True, seed=0).partition_by("product")
    whole = Survey.combine(survey(batch, DRIVERS) for batch in batches)
    products = pl.DataFrame({"product": ["Coffee", "Ice cream", "Orange juice"], "category": ["Dry", "Cold", "Cold"]})
    given = {"stores": STORES.select("store", "chain"), "products": products}
    job = Job.create(Options(quantiles=(0.9,), lead_time=2), whole, given, drivers=DRIVERS)
    learnt = learn(job, pl.concat(batches))
    parts = [run_batch(job.of_products(batch["product"].unique()), learnt, batch) for batch in batches]
    batched = Tables.concat([*(part.tables for part in parts), combine(job, [part.sums for part in parts])])
    together = forecast(sales, STORES, products=products, drivers=DRIVERS, quantiles=[0.9], lead_time=2)
    assert_same(batched.forecasts, together.forecasts, [*KEY, "forecast", "mean"])
    assert_same(batched.orders, together.orders, [*KEY, "order_up_to"])
    assert_same(batched.category_forecasts, together.category_forecasts, ["category", "unit", "forecast"])


def test_a_fit_is_kept_for_the_same_past_sales_and_for_no_others(sales):
    def orders(frame, kept, **options):
        job = Job.create(Options(**options), survey(frame, DRIVERS), {}, drivers=DRIVERS)
        return run_batch(job, learn(job, frame, kept), frame).tables.orders

    weeks, kept = sales["week"].unique().sort(), {}
    corrected = sales.with_columns(units=pl.when(week=weeks[30], store="S0002").then(7).otherwise("units"))
    orders(sales.filter(pl.col("week") < weeks[-1]), kept)
    for frame, options, fits in ((sales, {}, 1), (corrected, {}, 2), (sales, {"country": "DE"}, 3), (sales, {}, 3)):
        assert_same(orders(frame, kept, **options), orders(frame, None, **options), [*KEY, "order_up_to", "mean"])
        assert len(kept) == fits


def test_weeks_beyond_those_needed_change_nothing():
    long = Retailer(stores=3, chains=1, products=2, weeks=300).sales()
    needed = long.filter(pl.col("week") >= long["week"].unique().sort()[-weeks_needed(Options())])
    assert_same(forecast(long).forecasts, forecast(needed).forecasts, [*KEY, "forecast", "mean"])


def assert_coherent(forecasts):
    assert forecasts["forecast"].is_finite().all()
    assert (forecasts["forecast"] >= 0).all()
    rises = pl.col("forecast").diff().over(*KEY, "horizon") >= 0
    assert forecasts.sort("quantile").select(rises.all()).item()
    sums = forecasts.group_by("method", "product", "week", "horizon", "quantile", "level").agg(pl.col("mean").sum())
    of_levels = pl.col("mean").max().over("method", "product", "week", "horizon")
    assert sums["mean"].to_numpy() == pytest.approx(sums.select(of_levels).to_series().to_numpy())


def test_every_method_gives_ordered_quantiles_and_means_that_add_up(sales):
    tables = forecast(sales, STORES, drivers=DRIVERS, levels=["chain", "region"], methods=get_args(Method), horizon=2)
    assert set(tables.forecasts["method"]) == set(get_args(Method))
    assert set(tables.forecasts["level"]) == {"store", "chain", "region", "total"}
    assert_coherent(tables.forecasts)
    parts = tables.explanations.with_columns(
        whole=pl.sum_horizontal("base", "season", "promotion", "possible_promotions", "shrinkage")
    )
    joined = tables.forecasts.filter(horizon=1, quantile=0.5).join(parts, on=KEY[:4])
    assert joined["whole"].to_numpy() == pytest.approx(joined["mean"].to_numpy())


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 10_000),
    weeks=st.integers(3, 70),
    stores=st.integers(1, 8),
    level=st.sampled_from([0.05, 1, 30, 1e6]),
    noise=st.sampled_from([0, 0.2, 2]),
    missing=st.sampled_from([0, 0.2, 0.8]),
    method=st.sampled_from(get_args(Method)),
)
def test_any_small_panel_gets_coherent_forecasts_and_scores(seed, weeks, stores, level, noise, missing, method):
    random = np.random.default_rng(seed)
    units = random.poisson(level * np.exp(random.normal(0, noise, (weeks, stores)))).astype(float)
    units[1:-1][random.random((weeks - 2, stores)) < missing] = np.nan
    sales = rows(units, price=random.choice([1.0, 2.0, np.nan], units.shape), deal=random.integers(0, 2, (weeks, 1)))
    options = {"drivers": ["price", "deal"][: seed % 3], "methods": [method], "horizon": 2, "lead_time": 3}
    assert_coherent(forecast(sales, chains(stores), **options).forecasts)
    scores = backtest(sales, chains(stores), weeks=2, **options).scores
    assert np.isfinite(scores.select("crps", "log_score", "pit").to_numpy()).all()
