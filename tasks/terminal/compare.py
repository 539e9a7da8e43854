"""Set two stored runs side by side."""

import json

import polars as pl

from casp import scoring
from casp.errors import InputError
from tasks.terminal.console import say, show_table
from tasks.terminal.ratio_table import LEVEL_ORDER, show_ratios
from tasks.warehouse import connect
from tasks.warehouse.runs import Run, find_run, scan_table
from tasks.workspace import Workspace
from tasks.workspace.files import scratch


def compare_runs(workspace: Workspace, first_name: str, second_name: str) -> None:
    """Print what differs in their settings, then their losses if they are backtests, or else their orders."""
    with connect(workspace) as connection:
        first, second = runs = find_run(connection, first_name), find_run(connection, second_name)
    if first.kind != second.kind:
        raise InputError(f"{first.run_id} is a {first.kind} and {second.run_id} a {second.kind}: name two of a kind.")
    if first == second:
        raise InputError(f"Both names are of the same run, {first.run_id}.")
    names = ("forecasts", "models") if first.kind == "backtest" else ("orders",)
    with scratch(workspace) as folder:
        with connect(workspace) as connection:
            before, after = ({name: scan_table(connection, run, name, folder) for name in names} for run in runs)
        _show_settings(first, second)
        if first.kind == "backtest":
            ratios = scoring.compare(before, after)
            if others := ratios.filter(pl.col("method") != pl.col("reference"))["reference"].to_list():
                say(f"Each method is set against itself in the first run, or against {others[0]} if it was not run.")
            show_ratios(ratios, f"the first run ({first.run_id})")
        else:
            _show_orders(_main_orders(first, before["orders"]), _main_orders(second, after["orders"]))


def _show_settings(first: Run, second: Run) -> None:
    before, after = (
        {"run": run.run_id, "last week of sales": str(run.origin), "data version": run.data_version, **run.settings}
        for run in (first, second)
    )
    rows = [
        (name, *(value if isinstance(value, str) else json.dumps(value) for value in values))
        for name in before | after
        if (values := (before.get(name), after.get(name)))[0] != values[1]
    ]
    show_table(pl.DataFrame(rows, ["what", "first", "second"], orient="row"), "Differences")


def _main_orders(run: Run, orders: pl.LazyFrame) -> pl.LazyFrame:
    return orders.filter(method=run.settings["methods"][0]).select("product", "level", "unit", "order_up_to")


def _show_orders(first: pl.LazyFrame, second: pl.LazyFrame) -> None:
    before, after = pl.col("order_up_to"), pl.col("order_up_to_right")
    table = (
        first.join(second, ["product", "level", "unit"])
        .group_by("level")
        .agg(
            pl.len().alias("series"),
            before.sum().alias("first"),
            after.sum().alias("second"),
            (100 * (after.sum() / before.sum() - 1)).fill_nan(None).alias("net change %"),
            (100 * (after - before).abs().sum() / before.sum()).fill_nan(None).alias("absolute change %"),
        )
        .sort(LEVEL_ORDER, "level")
    )
    show_table(table.collect(), "Order-up-to levels, summed over the products and units that both runs have")
