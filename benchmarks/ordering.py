"""Orders: their cost beside the exact optimum, VN2's rule and a moving average; the gate; and the time they take."""

import time
from collections.abc import Iterator
from datetime import timedelta
from itertools import product
from typing import Any

import numpy as np
import polars as pl

import casp
from benchmarks.bench import Bench
from benchmarks.competition import Competition
from benchmarks.panels import SCORED_WEEKS, Panel
from benchmarks.table import Row, Table
from casp.ordering.desk import OrderDesk
from casp.threads import one_blas_thread
from tests.ordering.exact import Problem
from tests.ordering.support import inputs_of, outlook_of

COSTS: dict[str, Any] = {"shortage_cost": 1, "holding_cost": 0.2}
WINDOW = 8  # weeks


def run(bench: Bench) -> Iterator[Table]:
    yield Table("Long-run cost above the exact optimum, in percent", list(_optimality(bench)))
    yield Table("CPU-seconds for the orders of 100,000 simulated pairs, at a lead time of 3", list(_timings(bench)))
    if not (panels := bench.panels[: bench.size(None, quick=1)]):
        return
    if (exports := panels[0].folder.parents[1] / "exports").is_dir():
        yield Table("The VN2 competition on past weeks", list(_competition(bench, Competition.read(exports))))
    weeks = bench.size(SCORED_WEEKS, quick=4)
    yield Table("Inventory backtests at a lead time of 3", [_inventory(panel, weeks) for panel in panels])
    yield Table(
        "Orders held, in percent, with empty shelves", [_gate(panel, bench.size(3, quick=1)) for panel in panels]
    )


def _optimality(bench: Bench) -> Iterator[Row]:
    """Means, dispersions, weeks to the arrival, and shortage over holding cost."""
    grid = list(product((0.3, 1, 4), (0, 0.5), (0, 1, 2), (5, 19)))[: bench.size(None, quick=2)]
    for name, terms in {"single units": {}, "cases of 6": {"case": 6}, "every second week": {"every": 2}}.items():
        problems = (Problem(*values, **terms) for values in grid)
        gaps = [100 * (problem.weekly_cost(problem.policy()) / problem.weekly_cost() - 1) for problem in problems]
        yield {"orders": name, "problems": len(gaps), "mean": float(np.mean(gaps)), "worst": float(max(gaps))}


def _timings(bench: Bench) -> Iterator[Row]:
    rng, count, blocks = np.random.default_rng(0), bench.size(10_000, quick=200), bench.size(10, quick=1)
    pairs, means = [(f"p{n // 50}", f"s{n % 50}") for n in range(count)], rng.lognormal(1, 1.5, count)
    outlook = outlook_of(dict(zip(pairs, means, strict=True)), dispersion=0.3, persistence=0.3)
    stock = pl.DataFrame(pairs, ["product", "store"], orient="row")
    stock = stock.with_columns(on_hand=rng.poisson(means), on_order=rng.poisson(2 * means))
    for name, aim in {"a service level": {}, "costs": COSTS}.items():
        row: Row = {"aim": name}
        for terms, rows in {"single units": stock, "cases of 6": stock.with_columns(case_size=6)}.items():
            desk = OrderDesk(outlook.series, casp.Options(lead_time=3, **aim), inputs_of(outlook, stock=rows))
            desk.tables(outlook)
            start = time.process_time()
            with one_blas_thread():  # as in a run; idle threads would spin, and count
                for _ in range(blocks):
                    desk.tables(outlook)
            row[terms] = (time.process_time() - start) * 100_000 / (count * blocks)
        yield row


def _competition(bench: Bench, competition: Competition) -> Iterator[Row]:
    last = len(competition.weeks) - 1 - WINDOW
    for start in range(last - WINDOW * bench.size(10, quick=0), last + 1, WINDOW):
        theirs, ours = competition.cost(start, competition.organiser), competition.cost(start, competition.casp)
        costs = {"organiser": theirs.sum(), "CASP": ours.sum(), "of which lost sales": ours[0]}
        yield {"last week seen": str(competition.weeks[start]), **costs, "ratio": ours.sum() / theirs.sum()}


def _inventory(panel: Panel, weeks: int) -> Row:
    arguments: dict[str, Any] = {"drivers": panel.drivers, "products": panel.products, "weeks": weeks, "lead_time": 3}
    tables = casp.inventory_backtest(panel.sales, panel.stores, service_levels=[0.95], **arguments, **COSTS)
    by_cost, by_level = (tables.savings().filter(aim=aim).row(0, named=True) for aim in ("as set", "service level"))
    return (
        {"panel": panel.name}
        | {name: by_cost[name] for name in ("cost_ratio", "cost_ratio_low", "cost_ratio_high")}
        | {f"{name} at 0.95": by_level[name] for name in ("cycle_service", "fill_rate", "stock_saved")}
    )


def _gate(panel: Panel, origins: int) -> Row:
    """With the real drivers as the plan; and again with the latest week entered 12 times too large."""
    stock = panel.sales.select("store", "product").unique().with_columns(on_hand=0)
    runs = []
    for back in range(origins):
        origin = panel.sales["week"].sort()[-1] - timedelta(weeks=2 + 7 * back)
        plan = panel.sales.filter(pl.col("week") > origin).select("week", "store", "product", *panel.drivers)
        arguments: dict[str, Any] = {"drivers": panel.drivers, "as_of": origin, "stock": stock, "lead_time": 2}
        arguments |= {"plan": plan if panel.drivers else None, "products": panel.products}
        mistyped = pl.col("units") * pl.when(week=origin).then(12).otherwise(1)
        right, wrong = (
            casp.forecast(sales, panel.stores, **arguments).order_lines
            for sales in (panel.sales, panel.sales.with_columns(units=mistyped))
        )
        runs.append(right.join(wrong, on=["store", "product"], suffix="_mistyped"))
    lines = pl.concat(runs)
    doubled = lines.filter(pl.col("units_mistyped") > 2 * pl.col("units") + 4)
    sent = lines.filter(pl.col("held_mistyped").is_null())
    return {
        "panel": panel.name,
        "held": 100 * lines["held"].count() / len(lines),
        "mistyped: held": 100 * lines["held_mistyped"].count() / len(lines),
        "doubled": 100 * len(doubled) / len(lines),
        "doubled and sent": 100 * doubled["held_mistyped"].null_count() / len(lines),
        "excess units sent": sent.select((pl.col("units_mistyped") - pl.col("units")).sum()).item()
        * 100
        / lines["units"].sum(),
    }
