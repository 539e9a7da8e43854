import numpy as np
import polars as pl
import pytest

from casp import scoring
from casp.tables import Tables
from tests.scoring.backtests import rows


def published(weeks=8, stores=200, shift=0.0, spread=10.0, seed=0, common=0.3):
    """Forecasts of N(100, 10^2) sales, in which a share of the variance is common to a week's stores."""
    rng = np.random.default_rng(seed)
    noise = np.sqrt(common) * rng.normal(size=(weeks, 1)) + np.sqrt(1 - common) * rng.normal(size=(weeks, stores))
    return rows("casp", 116.45, 100 + shift + spread * noise, quantile=0.95, mean=100.0, product=str(seed))


def flags(frame):
    return scoring.drift(frame.lazy()).select("coverage_drifting", "bias_drifting", "drifting").row(0)


@pytest.mark.parametrize("common", [0, 0.3, 0.8])
def test_sound_forecasts_are_rarely_flagged(common):
    table = scoring.drift(
        pl.concat(published(1 + seed % 8, 10 ** (seed % 3), seed=seed, common=common) for seed in range(300))
    )
    assert table["drifting"].mean() < 0.03


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"shift": 20}, (True, True, True)),
        ({"shift": 100, "weeks": 1}, (True, True, True)),
        ({"shift": 50, "stores": 1}, (True, True, True)),
        ({"spread": 2}, (True, False, True)),
        ({"shift": np.where(np.arange(20)[:, None] < 12, 50, 0), "weeks": 20}, (False, False, False)),
    ],
    ids=["steady", "one gross week", "total", "too wide", "long ago"],
)
def test_flags(change, expected):
    assert flags(published(**change)) == expected


def test_slow_sellers_that_happen_to_sell_nothing_are_rarely_flagged():
    rng = np.random.default_rng(0)
    sold = (rng.poisson(0.02, (1 + product % 8, 30)) for product in range(200))
    table = scoring.drift(
        pl.concat(rows("casp", 0, units, quantile=0.95, mean=0.02, product=str(n)) for n, units in enumerate(sold))
    )
    assert table["drifting"].mean() < 0.03
    assert flags(rows("casp", 2, np.zeros((8, 30)), quantile=0.95, mean=0.5))[1]


def test_figures():
    row = scoring.drift(rows("casp", 10, [[5, 20, np.nan]], mean=8.0)).row(0, named=True)
    assert (row["product"], row["rows"], row["coverage"], row["bias"]) == (None, 2, 0.5, -9 / 25)


def test_zero_sales_forecast_as_zero_and_nothing_to_score():
    assert flags(rows("casp", 0, np.zeros((8, 100)))) == (False, False, False)
    assert scoring.drift(Tables().forecasts).is_empty()
