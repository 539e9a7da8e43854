from datetime import date, datetime

import polars as pl
import pytest
from typer.testing import CliRunner

from casp.errors import InputError
from casp.tables import as_table
from flows.cli import app
from tasks.warehouse import connect, runs
from tasks.warehouse.published import refresh_published

LINES = [
    ("casp", "007", "tea", 24.0, None),
    ("casp", "007", "jam", 900.0, "12 times its usual sales"),
    ("casp", "008", "jam", 2.5, "5 times its usual sales"),
    ("last-week", "007", "tea", 1.0, None),
]


@pytest.fixture
def casp(workspace, monkeypatch):
    """A published forecast of two methods, and a way to run commands on it."""
    lines = pl.DataFrame(LINES, ["method", "store", "product", "units", "held"], orient="row")
    as_table("order_lines", lines.with_columns(cases="units")).write_parquet(path := workspace.root / "lines")
    now, settings = datetime(2025, 1, 6), {"methods": ["casp", "last-week"]}
    run = runs.Run("run-1", "forecast", now, date(2025, 1, 4), 2, 0, "v", settings, now)
    with connect(workspace, write=True) as connection:
        runs.add_run(connection, run, {"order_lines": [path]})
        runs.mark_published(connection, run)
    refresh_published(workspace)
    monkeypatch.chdir(workspace.root)
    return lambda *words: CliRunner().invoke(app, words, catch_exceptions=False).output


def sent(path):
    return pl.read_csv(path.read_bytes(), infer_schema=False).select("store", "product", "units").rows()


def test_one_method_is_published_and_held_orders_go_out_once_released(workspace, casp):
    order_file = workspace.published / "order_file.csv"
    assert set(pl.read_parquet(workspace.published / "order_lines.parquet", glob=False)["method"]) == {"casp"}
    assert sent(order_file) == [("007", "tea", "24")]
    assert "12 times" in casp("held")

    casp("release", "--store", "007", "--product", "jam", "--out", "late.csv")
    assert sent(workspace.root / "late.csv") == [("007", "jam", "900")]
    assert sent(order_file) == [("007", "jam", "900"), ("007", "tea", "24")]
    assert "12 times" not in casp("held")

    casp("release", "--all")
    casp("export", "--table", "order_file", "--out", "all.csv")
    assert sent(order_file) == sent(workspace.root / "all.csv")
    assert sent(order_file)[-1] == ("008", "jam", "2.5")


@pytest.mark.parametrize("words", [(), ("--all", "--store", "007"), ("--store", "7"), ("--product", "tea")])
def test_a_release_that_names_no_held_order_releases_none(workspace, casp, words):
    with pytest.raises(InputError):
        casp("release", *words)
    assert len(sent(workspace.published / "order_file.csv")) == 1


def test_an_order_file_that_the_erp_took_is_not_written_again(workspace, casp, add_run):
    (workspace.published / "order_file.csv").unlink()
    add_run(kind="backtest")
    assert not (workspace.published / "order_file.csv").exists()
