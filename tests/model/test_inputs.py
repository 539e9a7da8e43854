"""Mistakes in the frames and options given to the notebook interface."""

import subprocess
import sys
from datetime import date

import polars as pl
import pytest

import casp
from tests.model.support import chains, forecast, noisy, rows, week

SALES = rows(noisy(20, 4))
FIRST = pl.int_range(pl.len()) == 0


def first_row(**values):
    return SALES.with_columns(pl.when(FIRST).then(value).otherwise(name).alias(name) for name, value in values.items())


@pytest.mark.parametrize(
    ("sales", "arguments", "message"),
    [
        (SALES.clear(), {}, "no sales"),
        (SALES.to_dict(), {}, "must be a polars DataFrame"),
        (SALES.drop("units"), {}, "no column 'units'"),
        (pl.concat([SALES, SALES[5]]), {}, "more than one row for week 2021-01-11, store s1, product tea"),
        (first_row(week=date(2021, 1, 5)), {}, "2021-01-05 is a Tuesday"),
        (first_row(week=week(9000)), {}, "year mistyped"),
        (first_row(units=float("inf")), {}, "units is infinite in row 0"),
        (SALES, {"drivers": ["price"]}, "no column 'price'"),
        (SALES, {"drivers": "price"}, "must be a list"),
        (SALES, {"horizon": 14}, "horizon = 14"),
        (SALES, {"horizn": 2}, "no such setting"),
        (SALES, {"service_level": 95}, "less than 1"),
        (SALES, {"shortage_cost": 4}, "both shortage_cost and holding_cost"),
        (SALES, {"country": "Narnia"}, "ISO code"),
        (SALES, {"overrides": [{"product": "tee", "service_level": 0.9}]}, "'tee', which has no sales"),
        (SALES, {"stores": chains(4), "levels": ["region"]}, "no column 'region'"),
        (SALES, {"stores": pl.concat([chains(4), chains(4, 3)])}, "more than one row for store"),
        (SALES, {"plan": pl.DataFrame({"week": [week(20)], "prize": 1.0})}, "says nothing"),
        (SALES, {"plan": pl.DataFrame({"week": [week(20)], "closed": "soon"})}, "column 'closed'"),
        (SALES, {"weights": pl.DataFrame({"unit": "a", "store": "s0", "weight": -1})}, "none can be negative"),
    ],
)
def test_a_mistake_is_named(sales, arguments, message):
    with pytest.raises(casp.InputError, match=message):
        casp.forecast(sales, **arguments)


def test_a_backtest_refuses_the_files_of_a_forecast():
    with pytest.raises(casp.InputError, match="a backtest takes no stock"):
        casp.backtest(SALES, weeks=2, stock=pl.DataFrame())


def test_the_declarations_of_inputs_are_light_to_import():
    code = "import sys, casp.inputs.files; print({'polars', 'pandera', 'numpy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_store_missing_from_the_list_is_kept_and_noted():
    tables = forecast(SALES, chains(3))
    assert set(tables.forecasts.filter(level="chain")["unit"]) == {"c0", "c1", "(unassigned)"}
    assert "s3" in tables.notes["note"].item()


def test_the_notebook_interface_needs_neither_prefect_nor_duckdb():
    code = "import sys, casp; casp.forecast, casp.scoring; print({'prefect', 'duckdb', 'tasks'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
