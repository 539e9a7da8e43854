"""The files beside the sales: the stores, and those that `casp.inputs.files` declares."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl

from casp.errors import InputError
from casp.inputs.files import FILES, ID, LIFE_CYCLE, OWN_FORECASTS, InputFile, needed
from tasks.sources.bad_rows import IS_TOTAL
from tasks.sources.files import shown_name, version
from tasks.sources.layout import ONLY_PRODUCT, Layout, Stated, pairs
from tasks.sources.plans import check_weekday, weekly_plan
from tasks.sources.table import Wanted
from tasks.sources.whole import WholeFile
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace

# What the cells hold if the file has a column for each week.
_VALUES = {"eta": "forecast", "own_forecasts": "forecast", "open_orders": "units"}
# In an ordinary week there is nothing to say in these.
_MAY_BE_EMPTY = {"plan", "open_orders", "adjustments", "terms"}
# In these, any day stands for its week.
_BY_DAY = {"open_orders", "adjustments"}


def read_stores(path: Path, name: str, layout: Layout, stated: Stated) -> pl.DataFrame:
    """One row per store, with the layout's levels and the columns of its life cycle that it has."""
    wanted = Wanted.of({"store": needed(ID)} | dict.fromkeys(layout.levels, ID) | LIFE_CYCLE, layout)
    file = WholeFile.read(path, name, wanted, layout, stated, purpose=" for stores")
    # A file may leave levels out, but not if one of them may be in it under another name.
    missing = [level for level in layout.levels if level not in file.rows]
    if missing and (file.reader.unused_columns or stated.levels or len(file.reader.headers) == 1):
        raise wanted.lack(file.reader.table, missing)
    return _master(file, "store")


def read_products(path: Path, name: str, layout: Layout, stated: Stated) -> pl.DataFrame:
    """One row per product, with those columns of the product master that the file has."""
    wanted = Wanted.of(FILES["products"].columns, layout)
    return _master(WholeFile.read(path, name, wanted, layout, stated, purpose=" for products"), "product")


def _master(file: WholeFile, key: str) -> pl.DataFrame:
    file.refuse_if_empty()
    is_last = pl.col("row") == pl.col("row").max()
    is_unplaced = pl.all_horizontal(True, pl.selectors.string().exclude(key).is_null())
    rows = file.rows.filter(~(pl.col(key).str.contains(IS_TOTAL) & is_last & is_unplaced))
    return replace(file, rows=rows).one_row_for_each((key,))


def read_companion(path: Path, kind: str, workspace: Workspace, columns: Sequence[str]) -> pl.DataFrame:
    with connect(workspace) as connection:
        layout = Layout.remembered(connection)
        ids = {
            key: [name for (name,) in connection.execute(sql(query)).fetchall()]
            for key, query in (("store", "load/state/some_stores"), ("product", "load/some_products"))
        }
    layout = layout.told(Stated(columns=pairs(columns, "--column", "on_hand=Stock")))
    declared = (OWN_FORECASTS if kind == "own_forecasts" else FILES[kind]).with_drivers(
        layout.drivers, (), layout.words
    )
    rules = dict(declared.columns)
    if len(ids["store"]) == 1:
        rules["store"] = replace(rules["store"], required=False)
    drivers = list(layout.drivers) if declared.has_drivers else []
    name = shown_name(path, workspace.root)
    file = WholeFile.read(path, name, Wanted.of(rules, layout, _VALUES.get(kind)), layout, None, drivers)
    if kind not in _MAY_BE_EMPTY:
        file.refuse_if_empty()
    if kind == "plan":
        return weekly_plan(file, declared.key, layout)

    file = _with_only_ids(file, kind, declared, ids)
    if kind in _BY_DAY:
        weeks = [layout.week_of(pl.col(name)) for name in ("week", "last_week") if name in file.rows.columns]
        file = replace(file, rows=file.rows.with_columns(weeks))
    elif "week" in file.rows.columns:
        check_weekday(file, layout)
    if "percent" in file.rows.columns:
        # A spreadsheet may keep 10% as 0.1.
        shares = file.rows.filter(pl.col("percent").abs().is_between(0, 1, closed="none"))
        file.refuse(shares, "percent", pl.lit("looks like a share and not a percentage: write 10 for 10%"))
    rows = file.one_row_for_each(declared.key) if declared.key else file.rows.drop("row")
    if kind == "stock":
        zone = ZoneInfo(layout.timezone) if layout.timezone else None
        written = datetime.fromtimestamp(version(path)[1] / 1e9, zone).date()
        return rows.with_columns(date=pl.coalesce("^date$", pl.lit(written)))
    if "horizon" in rows.columns:
        rows = rows.cast({"horizon": pl.Int32})
    return rows.drop_nulls("forecast") if "forecast" in rows.columns else rows


def _with_only_ids(file: WholeFile, kind: str, declared: InputFile, ids: dict[str, list[str]]) -> WholeFile:
    """A file need not name the store or the product if the sales have only one."""
    has, only = set(file.rows.columns), {}
    if "product" not in has and declared.columns.get("product", ID).filled:
        if len(ids["product"]) > 1:
            raise InputError(f"{file.name} has no product column, and the sales have several products.")
        only["product"] = ids["product"][0] if ids["product"] else ONLY_PRODUCT
    is_placed = has & {"store", "depot"} or {"level", "unit"} <= has
    if not is_placed and kind not in ("terms", "adjustments"):
        if len(ids["store"]) != 1:
            other = "level and unit columns" if kind == "own_forecasts" else "a depot column"
            raise InputError(f"{file.name} needs a store column, or {other}. Name it with --column store=NAME.")
        only["store"] = ids["store"][0]
    return replace(file, rows=file.rows.with_columns(pl.lit(name).alias(key) for key, name in only.items()))
