"""Small simulated runs, and a way to read a report as its reader would."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import polars as pl

from casp import scoring
from casp.ordering.savings import summarise
from casp.tables import Tables, as_table
from tasks.report import RunInfo
from tasks.simulation.retailer import Retailer

SETTINGS = {"methods": ["casp"], "k": None, "inputs": {"plan": "/home/planner/plan.csv"}}
RUN = RunInfo("20251229-060000-ab12", datetime(2025, 12, 29, 6, tzinfo=UTC), SETTINGS)
RETAILER = Retailer(stores=40, chains=4, products=2, weeks=70)
AWKWARD = ["<script>", "</script><img src=x>", "<b>x</b>", "a|b", "[x](y)", "&amp; %{x} {{ 1 }}"]
# For each of ten products: policy, aim, setting, units lost of 100, and mean stock.
POLICIES = [
    ("casp", "as set", None, 5, 30),
    ("casp", "service level", 0.8, 10, 20),
    ("casp", "service level", 0.9995, 1, 60),
    ("moving-average", "weeks of cover", 0, 20, 15),
    ("moving-average", "weeks of cover", 1, 10, 28),
    ("moving-average", "weeks of cover", 2, 5, 45),
]


def lazy(tables):
    return {name: table.lazy() for name, table in tables.by_name().items()}


def scored(tables):
    """A backtest's tables with the scores that the pipeline adds."""

    def with_all_products(score, by):
        return pl.concat([score(tables, ["product", *by]), score(tables, by)], how="diagonal").lazy()

    metrics = [with_all_products(scoring.summarise, ["level", "horizon", *by]) for by in ([], ["week"])]
    return lazy(tables) | {
        "weekly_losses": scoring.weekly_losses(tables).lazy(),
        "loss_ratios": scoring.loss_ratios(tables).lazy(),
        "gains": scoring.gains(tables).lazy(),
        "metrics": pl.concat(metrics, how="diagonal").with_columns(unit=None),
        "order_metrics": with_all_products(scoring.score_orders, ["level"]),
    }


def replayed(**money):
    policies = pl.DataFrame(POLICIES, schema=["policy", "aim", "setting", "lost_sales", "mean_stock"], orient="row")
    products = pl.DataFrame({"product": list("abcdefghij")})
    fixed = {"store": pl.lit("1"), "weeks": 8, "weeks_short": 1, "demand": 100, "waste": 0}
    cost = 10 * pl.col("lost_sales") + pl.col("mean_stock")
    inventory = as_table("inventory", policies.join(products, how="cross").with_columns(**fixed, **money, cost=cost))
    return lazy(Tables(inventory=inventory)) | {"savings": summarise(inventory).lazy()}


def edited(tables, change):
    """Every table that has products, changed."""
    return replace(tables, **{name: change(table) for name, table in tables.by_name().items() if "product" in table})


def awkwardly_named(tables):
    names = dict(zip(["Coffee", "Ice cream", "Chain 01", "Chain 02", "Chain 03", "Chain 04"], AWKWARD, strict=True))
    return edited(tables, lambda table: table.with_columns(pl.col("^(product|unit)$").replace(names)))


def repeated(tables, column, copies, noisy):
    """Many products or chains from a few. Noise in the `noisy` columns keeps the copies from compressing."""
    random = np.random.default_rng(0)

    def repeat(table):
        if column not in table:
            return table
        rows = table.join(pl.DataFrame({"copy": range(copies)}), how="cross")
        if column == "unit":
            rows = rows.filter((pl.col("level") != "total") | (pl.col("copy") == 0))
        name = pl.when(pl.col(column) == "total").then(column).otherwise(pl.format("{} {}", column, "copy"))
        scaled = [pl.col(c) * pl.Series(random.uniform(1, 1e4, rows.height)) for c in noisy if c in table]
        return rows.with_columns(name.alias(column), *scaled).drop("copy")

    return edited(tables, repeat)


def rows(page, table):
    """The table's rows as they read, by heading."""
    cells = page.locator(f"#{table} tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")
    return [dict(zip(cells[0], row, strict=True)) for row in cells[1:]]


def traces(page, chart):
    """A chart's traces by name, once it is drawn."""
    page.wait_for_selector(f"#{chart} .main-svg")
    return {trace.get("name"): trace for trace in page.locator(f"#{chart}").evaluate("chart => chart.data")}


def is_tidy(page):
    """Nothing is wider than the page, no name became markup, and no missing value shows through."""
    widths = (
        "[document.documentElement, ...document.querySelectorAll('.scroll')].every(e => e.scrollWidth <= e.clientWidth)"
    )
    leaks = any(word in page.inner_text("body") for word in ("NaN", "undefined", "null", "None,", "Infinity"))
    return page.evaluate(widths) and not leaks and not page.locator("body img, td b, main script").count()


def value(text):
    return float(text.replace(",", "").removesuffix("%"))
