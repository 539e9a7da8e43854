"""Set two stored runs side by side."""

import json

import polars as pl

from casp.errors import InputError
from tasks.terminal.console import say, show_table
from tasks.terminal.orders import show_savings
from tasks.terminal.ratio_table import LEVEL_ORDER, show_ratios
from tasks.warehouse import connect
from tasks.warehouse.runs import Run, find_run, scan_table
from tasks.workspace import Workspace
from tasks.workspace.files import scratch

PRODUCTS_SHOWN = 10
_AMOUNTS = {"mean": "expected", "order_up_to": "order up to", "order_units": "ordered"}


def compare_runs(workspace: Workspace, first_name: str, second_name: str | None = None) -> None:
    """Print what differs in their settings, then in their results. One name is set against the published run."""
    with connect(workspace) as connection:
        first = find_run(connection, first_name)
        if second_name is None:
            first, second = find_run(connection, first.kind), first
        else:
            second = find_run(connection, second_name)
    if first.kind != second.kind:
        raise InputError(f"{first.run_id} is a {first.kind} and {second.run_id} a {second.kind}: name two of a kind.")
    if first == second:
        raise InputError(f"That sets run {first.run_id} against itself. Name another; `casp status` lists them.")
    names = {"forecast": ("orders",), "backtest": ("forecasts", "models"), "inventory": ("savings",)}[first.kind]
    with scratch(workspace) as folder:
        with connect(workspace) as connection:
            before, after = (
                {name: scan_table(connection, run, name, folder) for name in names} for run in (first, second)
            )
        _show_settings(first, second)
        if first.kind == "backtest":
            from casp.scoring import compare

            ratios = compare(before, after)
            if others := ratios.filter(pl.col("method") != pl.col("reference"))["reference"].to_list():
                say(f"Each method is set against itself in the first run, or against {others[0]} if it was not run.")
            show_ratios(ratios, f"the first run ({first.run_id})")
        elif first.kind == "inventory":
            for run, tables in ((first, before), (second, after)):
                show_savings(tables["savings"].collect(), f"Run {run.run_id}")
        else:
            _show_orders(before["orders"].filter(method=first.method), after["orders"].filter(method=second.method))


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


def _show_orders(first: pl.LazyFrame, second: pl.LazyFrame) -> None:
    keys = ["product", "level", "unit"]
    both = first.select(*keys, *_AMOUNTS).join(second.select(*keys, *_AMOUNTS), keys).collect()
    before, after = pl.col("order_up_to"), pl.col("order_up_to_right")
    levels = both.group_by("level").agg(
        pl.len().alias("series"),
        before.sum().alias("first"),
        after.sum().alias("second"),
        (100 * (after.sum() / before.sum() - 1)).fill_nan(None).alias("net change %"),
        (100 * (after - before).abs().sum() / before.sum()).fill_nan(None).alias("absolute change %"),
    )
    title = "Order-up-to levels, summed over the products and units that both runs have"
    show_table(levels.sort(LEVEL_ORDER, "level"), title)

    stores = both.filter(level="store")
    amounts = [name for name in _AMOUNTS if stores[name].count() and stores[f"{name}_right"].count()]
    sums = stores.group_by("product").agg(pl.selectors.numeric().sum())
    moved = pl.max_horizontal(0, *((pl.col(f"{name}_right") - pl.col(name)).abs() for name in amounts))
    changed = sums.filter(moved > 1e-6).sort(moved, "product", descending=[True, False])
    if changed.is_empty():
        say("No product changes.")
        return
    shown = [
        pl.col(name + suffix).alias(f"{_AMOUNTS[name]}, {run}")
        for name in amounts
        for suffix, run in (("", "first"), ("_right", "second"))
    ]
    title = f"The products that change most, summed over stores ({changed.height:,} of {sums.height:,} change)"
    show_table(changed.head(PRODUCTS_SHOWN).select("product", *shown), title)
