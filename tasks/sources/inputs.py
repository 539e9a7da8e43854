"""The files beside the sales: stores, a plan, stock, weights and the user's own forecasts. Any bad row refuses one."""

from pathlib import Path

import polars as pl
from pandera.polars import DataFrameSchema

from casp.errors import InputError
from schemas import inputs as schemas
from tasks.sources import Kind
from tasks.sources.files import open_file, shown_name
from tasks.sources.layout import ONLY_PRODUCT, WEEKDAYS, Layout, Stated
from tasks.sources.problems import refuse_any, some
from tasks.sources.reader import Reader
from tasks.sources.table import Wanted
from tasks.terminal.console import say
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace

_KEYS = ("week", "store", "product", "level", "unit", "horizon", "quantile")


def read_stores(path: Path, name: str, layout: Layout, stated: Stated) -> pl.DataFrame:
    """One row per store, with a column for each of the layout's levels."""
    frame, reader = _read_whole(path, name, schemas.stores(layout.levels), layout, stated)
    is_total = pl.col("store").str.contains(r"(?i)^(grand )?totals?:?$") & (pl.col("row") == pl.col("row").max())
    frame = frame.filter(~(is_total & pl.all_horizontal(True, *(frame[level].is_null() for level in layout.levels))))
    return _without_repeats(frame, ["store"], reader)


def read_companion(path: Path, kind: Kind, workspace: Workspace) -> pl.DataFrame:
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        products = [product for (product,) in connection.execute(sql("load/some_products")).fetchall()]
    schema = {
        "plan": schemas.plan(layout.drivers, layout.prices),
        "eta": schemas.ETA,
        "weights": schemas.WEIGHTS,
        "stock": schemas.STOCK,
        "own_forecasts": schemas.OWN_FORECASTS,
    }[kind]
    name = shown_name(path, workspace.root)
    frame, reader = _read_whole(path, name, schema, layout, Stated())
    if kind in ("eta", "stock", "own_forecasts") and "product" not in frame.columns:
        if len(products) > 1:
            raise InputError(f"{name} has no product column, and the sales have several products.")
        frame = frame.with_columns(product=pl.lit(products[0] if products else ONLY_PRODUCT))
    if kind == "own_forecasts" and "store" not in frame.columns and not {"level", "unit"} <= set(frame.columns):
        raise InputError(f"{name} needs a store column, or level and unit columns.")
    keys = [key for key in _KEYS if key in frame.columns and key not in layout.drivers]
    if kind == "plan":
        return _weekly_plan(frame, keys, reader, layout)
    if "week" in frame.columns:
        _check_anchor(frame, reader, layout)
    frame = _without_repeats(frame, keys, reader)
    if kind == "stock":
        usual = {"on_order": 0.0, "case_size": 1.0}
        return frame.with_columns(pl.coalesce(f"^{column}$", value).alias(column) for column, value in usual.items())
    if "horizon" in frame.columns:
        frame = frame.cast({"horizon": pl.Int32})
    return frame.drop_nulls("forecast") if "forecast" in frame.columns else frame


def _read_whole(
    path: Path, name: str, schema: DataFrameSchema, layout: Layout, stated: Stated
) -> tuple[pl.DataFrame, Reader]:
    table, *others = open_file(path, name, Wanted.of(schema, layout), layout.encoding)
    if others:
        say(f"Read {table.name}, and not {some([other.name for other in others])}.")
    reader = Reader(table, schema, layout, stated)
    frames = reader.read_all(lambda frames: [frame.cast({pl.selectors.enum(): pl.String}) for frame in frames])
    refuse_any(table.name, reader.problems)
    if not frames:
        raise InputError(f"{table.name} has no rows below its header.")
    return pl.concat(frames).sort("row"), reader


def _refuse_rows(rows: pl.DataFrame, column: str, problem: pl.Expr, reader: Reader) -> None:
    value = pl.col(column).cast(pl.String)
    problems = rows.select("row", column=pl.lit(reader.headers[column]), value=value, problem=problem, record=value)
    refuse_any(reader.table.name, problems)


def _without_repeats(frame: pl.DataFrame, keys: list[str], reader: Reader) -> pl.DataFrame:
    """Identical rows count once; rows that disagree are refused."""
    frame = frame.unique(frame.columns[1:], keep="first", maintain_order=True)
    rows = pl.col("row").head(5).cast(pl.String).str.join(", ").over(keys)
    problem = pl.format("is in rows that disagree (rows {})", rows)
    _refuse_rows(frame.filter(pl.len().over(keys) > 1), "store" if "store" in keys else keys[0], problem, reader)
    return frame.drop("row")


def _check_anchor(frame: pl.DataFrame, reader: Reader, layout: Layout) -> None:
    if layout.grain:
        problem = pl.format(
            f"is a {{}}, but the sales' weeks are dated on {WEEKDAYS[layout.anchor]}s", pl.col("week").dt.strftime("%A")
        )
        _refuse_rows(frame.filter(layout.week_of(pl.col("week")) != pl.col("week")), "week", problem, reader)


def _weekly_plan(frame: pl.DataFrame, keys: list[str], reader: Reader, layout: Layout) -> pl.DataFrame:
    """A plan by day rolls up as daily sales do; a week is closed if all seven of its days are."""
    drivers = [driver for driver in layout.drivers if driver in frame.columns]
    if not drivers and "closed" not in frame.columns:
        raise InputError(
            f"{reader.table.name} plans nothing: it needs a column {' or '.join([*layout.drivers, 'closed'])}."
        )
    if reader.unused_columns:
        say(f"Columns of {reader.table.name} that are not drivers, and so not used: {some(reader.unused_columns)}.")
    if frame["week"].dt.weekday().n_unique() < 3:
        _check_anchor(frame, reader, layout)
        plan = _without_repeats(frame, keys, reader)
    else:
        days = _without_repeats(frame, keys, reader)
        closed = pl.col("closed").fill_null(False) if "closed" in days.columns else pl.repeat(False, pl.len())
        rolled = [_roll_up(pl.col(name).filter(~closed), layout.drivers[name]) for name in drivers]
        weeks = days.with_columns(layout.week_of(pl.col("week"))).group_by(keys, maintain_order=True)
        plan = weeks.agg(*rolled, closed=pl.when(closed.sum() == len(WEEKDAYS)).then(True))
    ids = [pl.lit(None, pl.String).alias(key) for key in ("store", "product") if key not in keys]
    return plan.with_columns(*ids)


def _roll_up(days: pl.Expr, rule: str) -> pl.Expr:
    rolled = {"price": days.filter(days > 0).mean(), "mean": days.mean(), "sum": days.sum(), "max": days.max()}[rule]
    return pl.when(days.count() > 0).then(rolled)
