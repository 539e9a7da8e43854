"""A forecast's orders, with last run's beside them and the parts that they are made of."""

import polars as pl

from tasks.report.formats import readable, readable_gap
from tasks.report.run import UNIT, LazyTables, Outline

MAX_ROWS = 45_000
LARGEST_CHANGES = 5
PARTS = ["base", "season", "promotion", "shrinkage"]


def order_groups(orders: pl.LazyFrame, outline: Outline) -> pl.DataFrame:
    """One row per product and level, most wanted first; `shown` says whether the page has room for its units.

    Every product's total is shown, then each level in turn for the largest products.
    """
    levels = sorted(outline.levels, key=lambda level: (level != "total", level == "store"))
    return (
        orders.group_by("product", "level")
        .agg(pl.len().alias("units"), pl.sum("mean"))
        .collect(engine="streaming")
        .with_columns(
            place=pl.col("level").replace_strict(
                {level: levels.index(level) for level in levels}, return_dtype=pl.Int32
            ),
            size=pl.col("mean").filter(pl.col("level") != "weighted").max().over("product"),
        )
        .sort("place", "size", "product", descending=[False, True, False])
        .with_row_index("group")
        .select("group", "product", "level", "units", shown=(pl.col("place") == 0) | (pl.cum_sum("units") <= MAX_ROWS))
    )


def order_rows(
    tables: LazyTables, outline: Outline, groups: pl.DataFrame, previous: pl.LazyFrame, stores: pl.DataFrame
) -> pl.DataFrame:
    """One row per product and unit that the page shows, in the order of `groups`. Other methods get a column each."""
    orders = outline.of_method(tables["orders"])
    rows = (
        orders.drop("cases", "order_units")
        .join(groups.lazy().filter("shown"), on=["product", "level"])
        .collect(engine="streaming")
    )
    rivals = {f"method {name}": tables["orders"].filter(method=name) for name in outline.methods[1:]}
    additions = [
        outline.of_method(tables["explanations"]).drop("method"),
        _cases(orders, stores),
        previous.select(*UNIT, previous="order_up_to"),
        *(rival.select(*UNIT, pl.col("order_up_to").alias(name)) for name, rival in rivals.items()),
    ]
    wanted = rows.lazy().select(UNIT)
    for addition in pl.collect_all(
        [table.join(wanted, on=UNIT, how="semi") for table in additions], engine="streaming"
    ):
        rows = rows.join(addition, on=UNIT, how="left")
    quantities = {name: pl.col(name) for name in ["order_up_to", "mean", "previous", "position", *PARTS, *rivals]} | {
        "later_weeks": pl.when(pl.col("lead_time") > 1).then(pl.col("mean") - pl.sum_horizontal(PARTS)),
    }
    return rows.sort("group", "order_up_to", "unit", descending=[False, True, False]).select(
        *UNIT,
        "status",
        pl.col("cases", "order_units", "service_level", "shrinkage_factor").fill_nan(None).round(4),
        change=_relative_change(),
        safety=readable_gap(pl.col("order_up_to"), pl.col("mean")),
        **{name: readable(quantity) for name, quantity in quantities.items()},
    )


def _cases(orders: pl.LazyFrame, stores: pl.DataFrame) -> pl.LazyFrame:
    """Stores order whole cases; a chain's and the total's are the sums of their stores'."""
    amounts = ["cases", "order_units"]
    ordered = orders.filter(pl.col("level") == "store", pl.col("cases").is_not_null())
    if ordered.head(1).collect().is_empty():
        return ordered.select(*UNIT, *amounts)
    from casp.model.hierarchy import TOTAL, UNASSIGNED  # Brings in scipy, which most reports can do without.

    members = ordered.select("product", *amounts, store="unit").join(stores.lazy().cast(pl.String), "store", "left")
    units = {level: pl.col(level).fill_null(UNASSIGNED) for level in stores.columns} | {TOTAL: pl.lit(TOTAL)}
    return pl.concat(
        members.with_columns(level=pl.lit(level), unit=unit).group_by(UNIT).agg(pl.sum(*amounts))
        for level, unit in units.items()
    )


def _relative_change() -> pl.Expr:
    return pl.when(pl.col("previous") > 0).then(pl.col("order_up_to") / pl.col("previous") - 1).round(3)


def headline(orders: pl.LazyFrame, level: str) -> pl.LazyFrame:
    """One row that sums a level's orders over all products."""
    return orders.filter(level=level).select(
        readable(pl.sum("order_up_to")),
        readable(pl.sum("mean")),
        pl.max("lead_time"),
        safety=readable_gap(pl.sum("order_up_to"), pl.sum("mean")),
        first_week=pl.max("origin") + pl.duration(weeks=1),
        last_week=pl.max("week"),
        lowest_service=pl.min("service_level"),
        highest_service=pl.max("service_level"),
    )


def largest_changes(orders: pl.LazyFrame, previous: pl.LazyFrame, level: str) -> dict[str, pl.DataFrame]:
    """The biggest rises and falls in units. An order that has appeared or gone counts as a change from or to zero."""
    changes = (
        orders.filter(level=level)
        .select(*UNIT, "order_up_to")
        .join(previous.filter(level=level).select(*UNIT, previous="order_up_to"), on=UNIT, how="full", coalesce=True)
        .fill_null(0.0)
        .with_columns(difference=readable_gap(pl.col("order_up_to"), pl.col("previous")), change=_relative_change())
        .with_columns(readable(pl.col("order_up_to", "previous")))
        .collect(engine="streaming")
    )
    return {
        name: changes.filter(size > 0).sort(-size, "product", "unit").head(LARGEST_CHANGES)
        for name, size in {"rises": pl.col("difference"), "falls": -pl.col("difference")}.items()
    }
