import math

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from casp import scoring
from casp.errors import InputError
from casp.tables import Tables
from tests.scoring.backtests import START, backtest, rows

FORECASTS = rows("casp", [[12, 20], [26, 0]], [[10, 20], [30, np.nan]])
SCORES = FORECASTS.with_columns(mean=pl.Series([9.0, 24, 30, 0]), crps=pl.Series([1.0, 2, 6, 99]), log_score=2.0)
TABLES = backtest(
    FORECASTS, scores=pl.concat([Tables().scores, SCORES], how="diagonal").select(Tables().scores.columns)
)


def own(**columns):
    return pl.DataFrame({"week": START, "product": "tea", "store": ["0", "1"], "forecast": [15, 18]} | columns)


def test_every_metric_against_worked_values():
    linex = sum(math.exp(t) - t - 1 for t in (-2 / 20, 0, 4 / 20)) / 3
    expected = {"method": "casp", "level": "store", "horizon": 1, "quantile": 0.9, "rows": 3}
    expected |= {"check_loss": (0.2 + 3.6) / 3, "linex_loss": linex, "coverage": 2 / 3, "fill_rate": 56 / 60}
    expected |= {"bias": 3 / 60, "wape": 5 / 60, "crps": 3, "log_score": 2, "demand": 60, "volume": 60}
    assert scoring.summarise(TABLES).row(0, named=True) == pytest.approx(expected)


def test_groups():
    assert scoring.summarise(TABLES, ["week"])["check_loss"].to_list() == pytest.approx([0.1, 3.6])
    by_unit = scoring.summarise(TABLES, ["method", "unit"])
    assert by_unit.select("level", "unit", "rows").rows() == [("store", "0", 2), ("store", "1", 1)]
    assert scoring.summarise(Tables()).is_empty()
    with pytest.raises(InputError, match="colour"):
        scoring.summarise(TABLES, ["colour"])


def test_methods_are_scored_on_their_common_rows():
    tables = backtest(FORECASTS, rows("poet", [[12, 20]], [[10, 20]]))
    assert scoring.summarise(tables)["check_loss"].to_list() == pytest.approx([0.1, 0.1])


def test_pooling_products_equals_scoring_them_together():
    jam = rows("casp", [[5, 1, 9]], [[7, -1, 3]], product="jam")
    forecasts = pl.concat([FORECASTS, jam, FORECASTS.with_columns(method=pl.lit("poet"))])
    for chosen in (forecasts, forecasts.filter(method="casp")):
        tables = {
            "forecasts": chosen,
            "scores": chosen.with_columns(crps="mean", log_score=None).cast({"log_score": float}),
        }
        by_product = scoring.summarise(tables, ["product", "level"])
        assert_frame_equal(scoring.pool_products(by_product), scoring.summarise(tables, ["level"]))


def test_linex_does_not_overflow_and_still_ranks():
    tables = backtest(rows("a", [[0]], [[1e6]]), rows("b", [[-1e6]], [[1e6]]))
    losses = scoring.summarise(tables, linex=-0.5)["linex_loss"]
    assert 1e20 < losses[0] < losses[1] < math.inf


def test_no_sales_gives_nulls_not_nans():
    row = scoring.summarise(backtest(rows("casp", [[0]], [[0]]))).row(0, named=True)
    assert (row["fill_rate"], row["wape"], row["linex_loss"], row["coverage"]) == (None, None, 0, 1)


def test_orders_are_scored_at_their_own_service_level():
    orders = FORECASTS.with_columns(lead_time=3, service_level=pl.Series([0.5, 0.5, 0.8, 0.5]))
    row = scoring.score_orders({"orders": orders}).row(0, named=True)
    assert [row[name] for name in ("lead_time", "service_level", "check_loss")] == pytest.approx([3, 0.6, 4.2 / 3])


@pytest.mark.parametrize(("quantile", "wape"), [({}, 7 / 30), ({"quantile": 0.9}, None)])
def test_own_forecasts_are_scored_beside_ours(quantile, wape):
    tables = scoring.with_own_forecasts(TABLES, own(**quantile))
    row = scoring.summarise(tables).filter(method="own").row(0, named=True)
    assert [row["check_loss"], row["wape"], row["crps"]] == pytest.approx([(0.5 + 1.8) / 2, wape, None])
    assert scoring.loss_ratios(tables).filter(method="own")["ratio"][0] == pytest.approx(2.3 / 0.2)


def test_an_own_chain_forecast_is_cut_to_the_stores_that_reported():
    chain = rows("casp", [[100]], [[70]], level="chain").with_columns(scored_forecast=75.0)
    given = pl.DataFrame({"week": START, "level": "chain", "unit": 0, "forecast": 120})
    assert scoring.own_tables(backtest(chain), given).forecasts["scored_forecast"].to_list() == [90]


@pytest.mark.parametrize(
    ("given", "name", "message"),
    [
        (own(), "casp", "already has"),
        (own(store="0"), "own", "two values"),
        (own(product="jam"), "own", "from 2024-01-06 to 2024-01-13"),
        (own().drop("store"), "own", "no store"),
        (own(forecast="many"), "own", "cannot read"),
    ],
)
def test_mistakes_in_own_forecasts_are_named(given, name, message):
    with pytest.raises(InputError, match=message):
        scoring.with_own_forecasts(TABLES, given, name)
