"""Products together: what they borrow, their categories, their life cycles and their drivers. All simulated."""

import numpy as np
import polars as pl
import pytest

import casp
from casp.model.demand.driver_kinds import infer_kind
from tests.model.support import backtest, chains, covered, forecast, noisy, promoted, rows, value, week, width

SUMMER = np.exp(0.8 * np.sin(2 * np.pi * np.arange(160) / 52.18))[:, None]


def master(**columns):
    return pl.DataFrame(columns)


def mean(tables, product, unit="total", **where):
    found = tables.forecasts.filter(unit=unit, quantile=0.5, product=product, **where)["mean"]
    return found.sum()


def young(units, weeks):
    return np.where(np.arange(len(units))[:, None] >= len(units) - weeks, units, np.nan)


def two_categories(past):
    ices = [rows(np.rint(noisy(past, 6, seed=seed) * SUMMER[:past]), f"ice {seed}") for seed in range(4)]
    return [*ices, *(rows(noisy(past, 6, seed=seed), f"soap {seed}") for seed in range(10, 16))]


@pytest.mark.parametrize(("category", "growth"), [("ice", SUMMER[113, 0] / SUMMER[105, 0]), ("soap", 1)])
def test_a_launch_takes_the_season_of_its_own_category(category, growth):
    sales = pl.concat([*two_categories(106), rows(young(noisy(106, 6, seed=9), 2), f"{category} new")])
    products = sales.select(pl.col("product").unique()).with_columns(category=pl.col("product").str.split(" ").list[0])
    tables = forecast(sales, products=products, horizon=8)
    assert mean(tables, f"{category} new", horizon=8) == pytest.approx(600 * growth, rel=0.25)


@pytest.mark.parametrize("follows_summer", [True, False])
def test_without_a_master_a_young_product_borrows_only_from_lines_that_behave_like_it(follows_summer):
    season = SUMMER if follows_summer else np.ones_like(SUMMER)
    sales = pl.concat([*two_categories(126), rows(young(np.rint(noisy(126, 6, seed=9) * season[:126]), 36))])
    assert mean(forecast(sales, horizon=13), "tea", horizon=13) == pytest.approx(600 * season[138, 0], rel=0.25)


@pytest.mark.parametrize("together", [0.0, 0.15])
def test_a_categorys_spread_allows_for_products_erring_together(together):
    shock = np.exp(np.random.default_rng(99).normal(0, together, (120, 1)))
    sales = pl.concat(rows(np.rint(noisy(120, 4, noise=0.2, seed=seed) * shock), str(seed)) for seed in range(12))
    tables = forecast(sales, chains(4), products=master(product=[str(n) for n in range(12)], category="all"))
    for unit, series in (("total", 48), ("c0", 24)):
        found = tables.category_forecasts.filter(unit=unit).sort("quantile")
        assert found["mean"][0] == pytest.approx(tables.forecasts.filter(unit=unit, quantile=0.5)["mean"].sum())
        low, middle, high = found["forecast"]
        assert (high - low) / middle == pytest.approx(2 * 1.645 * np.hypot(together, 0.2 / series**0.5), rel=0.25)


def test_a_category_has_its_own_aim_and_is_scored_in_a_backtest():
    sales = pl.concat(two_categories(110))
    products = sales.select(pl.col("product").unique()).with_columns(category=pl.col("product").str.head(3))
    rules = [{"category": "ice", "service_level": 0.7}]
    found = backtest(sales, chains(6), products=products, quantiles=[], overrides=rules).category_forecasts
    assert dict(found.select("category", "quantile").unique().iter_rows()) == {"ice": 0.7, "soa": 0.95}
    last = sales.filter(pl.col("product").str.starts_with("ice"), week=week(109))["units"].sum()
    assert found.filter(category="ice", unit="total", week=week(109))["actual"].item() == last
    assert covered(found.filter(category="soa")) == pytest.approx(0.95, abs=0.06)


@pytest.mark.parametrize(("weeks_sold", "start"), [(0, week(104)), (2, None), (2, week(102))])
def test_a_successor_inherits_its_predecessors_history_whose_orders_end(weeks_sold, start):
    units = np.rint(noisy(104, 5) * SUMMER[:104])
    new = young(units, weeks_sold)
    sales = pl.concat([rows(np.where(np.isnan(new), units, np.nan), "old"), rows(new, "new")], how="diagonal_relaxed")
    products = master(
        product=["old", "new"], predecessor=[None, "old"], start_date=pl.Series([None, start], dtype=pl.Date)
    )
    tables, unbroken = forecast(sales, products=products, horizon=6), forecast(rows(units), horizon=6)
    assert mean(tables, "new", horizon=6) == pytest.approx(mean(unbroken, "tea", horizon=6), rel=0.1)
    assert tables.orders.filter(product="old")["order_up_to"].sum() == 0


@pytest.mark.parametrize(("look_alike", "expected"), [("large", 400), (None, 100)])
def test_a_product_with_no_sales_is_forecast_from_its_start_like_its_look_alike_or_category(look_alike, expected):
    levels = {"small": 80, "usual": 100, "more": 120, "large": 400}
    sales = pl.concat(rows(noisy(60, 4, level, seed=level), name) for name, level in levels.items())
    products = master(product=[*levels, "tea"], category=["a", "a", "a", "b", "a"]).with_columns(
        start_date=pl.when(product="tea").then(week(61)), look_alike=pl.when(product="tea").then(pl.lit(look_alike))
    )
    tables = forecast(sales, products=products, horizon=2)
    assert [mean(tables, "tea", "s0", horizon=h) for h in (1, 2)] == pytest.approx([0, expected], rel=0.15)
    assert width(tables, "s0", horizon=2) > 2 * width(tables, "s0", horizon=2, product="usual")
    assert set(tables.flags.filter(product="tea")["flag"]) == {"launch"}
    assert tables.history.filter(product="tea").is_empty()


@pytest.mark.parametrize(("look_alike", "expected"), [("s0", 100), (None, 300)])
def test_a_store_with_no_sales_is_forecast_like_its_look_alike_or_chain(look_alike, expected):
    is_new = pl.col("store") == "s5"
    stores = chains(6).with_columns(
        start_date=pl.when(is_new).then(week(60)), look_alike=pl.when(is_new).then(pl.lit(look_alike))
    )
    tables = forecast(rows(noisy(60, 5) * [1, 3, 1, 3, 1]), stores)
    assert mean(tables, "tea", "s5") == pytest.approx(expected, rel=0.15)
    assert mean(tables, "tea", "c1") == pytest.approx(600 + expected, rel=0.1)
    assert tables.flags.select("store", "flag").rows() == [("s5", "new")]


def test_end_dates_are_kept_to():
    stores = chains(4).with_columns(end_date=pl.when(store="s0").then(week(60)))
    products = master(product=["tea"], end_date=[week(61)])
    tables = forecast(rows(noisy(60, 4)), stores, products=products, horizon=3, lead_time=3)
    assert [mean(tables, "tea", horizon=h) for h in (1, 2, 3)] == pytest.approx([400, 300, 0], rel=0.06)
    assert dict(tables.flags.select("store", "flag").iter_rows()) == {"s0": "closed"} | dict.fromkeys(
        ["s1", "s2", "s3"], "ending"
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"predecessor": ["jam", "tea"]}, "its own predecessor"),
        ({"look_alike": [None, "gin"], "start_date": [None, week(20)]}, "gin"),
    ],
)
def test_a_life_cycle_that_cannot_be_is_refused(columns, message):
    sales = rows(noisy(20, 2))
    with pytest.raises(casp.InputError, match=message):
        forecast(sales, products=master(product=["tea", "jam"], **{"start_date": [week(0), week(20)]} | columns))


def test_a_closure_that_began_before_the_latest_sales_lasts_until_it_is_ended():
    units = noisy(60, 3)
    units[-1, 0] = np.nan
    plan = pl.DataFrame({"week": [week(59), week(62)], "store": "s0", "closed": [True, False]})
    tables = forecast(rows(units), plan=plan, horizon=3)
    assert [value(tables, "s0", horizon=h) for h in (1, 2, 3)] == pytest.approx([0, 0, 100], rel=0.08)
    assert tables.flags.select("store", "flag").rows() == [("s0", "closed")]


def test_a_store_that_takes_on_a_product_is_not_new():
    tables = forecast(pl.concat([rows(young(noisy(60, 2), 3)), rows(noisy(60, 2), "jam")]))
    assert set(tables.flags["flag"]) == {"launch"}


@pytest.mark.parametrize("elasticity", [-3, 0, 1])
def test_a_higher_price_never_raises_demand(elasticity):
    random = np.random.default_rng(0)
    price, deal = random.choice([2.0, 3, 3.5, 4, 4, 4], (100, 12)), 1.0 * (random.random((100, 1)) < 0.3)
    sales = pl.concat(
        rows(np.rint(noisy(100, 12, seed=n) * (price / 4) ** elasticity * 2**deal), str(n), price=price, deal=deal)
        for n in range(8)
    )
    prices = np.array([1, 2, 2.6, 3.2, 3.8, 4, 4.4, 6, 12])
    plans = (pl.DataFrame({"week": [week(100)], "product": "0", "price": float(p), "deal": 1.0}) for p in prices)
    job_means = [mean(forecast(sales, drivers=["price", "deal"], plan=plan), "0") for plan in plans]
    assert (np.diff(job_means) <= 1e-6).all()
    if elasticity < 0:
        assert job_means[3] / job_means[5] == pytest.approx(0.8**elasticity, rel=0.1)


def test_a_driver_of_words_has_an_effect_for_each():
    words = np.random.default_rng(0).choice(["none", "leaflet", "Multibuy"], (100, 1), p=[0.6, 0.2, 0.2])
    lift = 1 + 0.5 * (words == "leaflet") + 2.0 * (words == "Multibuy")
    plan = pl.DataFrame({"week": [week(100), week(101), week(102)], "offer": ["none", "leaflet", " multibuy"]})
    tables = forecast(rows(np.rint(noisy(100, 8) * lift), offer=words), drivers=["offer"], plan=plan, horizon=3)
    assert [value(tables, "total", horizon=h) for h in (1, 2, 3)] == pytest.approx([800, 1200, 2400], rel=0.08)


def test_a_driver_that_is_seen_only_with_a_sale_is_not_overrated():
    random = np.random.default_rng(0)
    deal = 1.0 * (random.random((120, 1)) < 0.25)
    units = random.poisson(0.3 * (1 + deal), (120, 60)).astype(float)
    sales = pl.concat([rows(np.where(units > 0, units, np.nan), deal=deal), rows(noisy(120, 60), "jam", deal=0.0)])
    tables = forecast(sales, drivers=["deal"], plan=pl.DataFrame({"week": [week(120)], "product": "tea", "deal": 1}))
    assert mean(tables, "tea") == pytest.approx(36, rel=0.2)


def test_what_is_added_for_possible_promotions_is_a_part_of_its_own():
    units, price = promoted(120, 10)
    parts = forecast(rows(units, price=price), drivers=["price"]).explanations.filter(unit="total").row(0, named=True)
    assert parts["base"] + parts["season"] == pytest.approx(1000, rel=0.06)
    assert parts["possible_promotions"] == pytest.approx(1000 * (price[-78:] < 4).mean() * (0.75**-3 - 1), rel=0.15)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("BASE_PRICE", [1.5, 2], "price"),
        ("unitPrice", [1.5, 2], "price"),
        ("price_change", [0.0, 0, 0.1, 0.3], "flag"),
        ("price_change", [-0.1, 0.2], "amount"),
        ("competitor_price", [1.5, 2], "amount"),
        ("display", [0, 1], "flag"),
        ("promo_days", [0, 0, 5], "flag"),
        ("temperature", [3, 20, 31], "amount"),
        ("offer", ["leaflet", "multibuy"], "words"),
    ],
)
def test_a_drivers_kind_is_inferred(name, values, kind):
    assert infer_kind(name, pl.Series(values, strict=False)) == kind


def test_with_no_plan_promotions_that_take_turns_are_expected_to_go_on():
    deal = (np.arange(100) % 2)[:, None] * 1.0
    tables = forecast(rows(noisy(100, 8) * (1 + deal), deal=deal), drivers=["deal"], horizon=2)
    assert [value(tables, "total", horizon=h) for h in (1, 2)] == pytest.approx([800, 1600], rel=0.1)
