"""The report of one forecast."""

import zlib
from datetime import timedelta
from pathlib import Path
from typing import Any

import polars as pl

from casp.tables import SCHEMAS
from tasks.report.attention import fallbacks, flagged_stores
from tasks.report.fans import fit_fans
from tasks.report.formats import precise
from tasks.report.orders import headline, largest_changes, order_groups, order_rows
from tasks.report.page import pack, pack_json, start_packing_plotly, write_page
from tasks.report.run import Background, LazyTables, Outline, RunInfo

# What 10 MB leaves beside the charting library and the page's own text.
DATA_BYTES = 6_500_000
# Digits and commas deflate to under four bits each, and base64 adds a third.
BYTES_PER_DIGIT = 0.65
MAX_SPECTRA = 2_000
EIGENVALUES_PAST_K = 15


def write_forecast_report(
    path: Path, run: RunInfo, tables: LazyTables, background: Any, stores: pl.DataFrame | None = None
) -> None:
    """Write one HTML file that needs nothing else."""
    background = background if stores is None else Background(stores, previous_orders=background)
    previous_orders, stores = background.previous_orders, background.stores
    plotly = start_packing_plotly()
    outline = Outline.of(run, tables["orders"])
    orders = outline.of_method(tables["orders"])
    previous = outline.of_method(pl.LazyFrame(schema=SCHEMAS["orders"]) if previous_orders is None else previous_orders)
    now, before = (headline(table, outline.level).collect().row(0, named=True) for table in (orders, previous))
    groups = order_groups(orders, outline)
    rows = order_rows(tables, outline, groups, previous, stores)
    models = _models(outline.of_method(tables["models"]), groups.filter(level="total"))
    flags, flag_counts, flags_left_out = flagged_stores(tables, stores, outline.level)
    changes = largest_changes(orders, previous, outline.level)
    origin = tables["models"].select(pl.max("origin")).collect().item()

    data = pack_json({"orders": rows, "models": models, "flags": flags, **changes})
    fans = fit_fans(tables, outline, rows, origin, int(max(DATA_BYTES - len(data), 100_000) / BYTES_PER_DIGIT))
    write_page(
        path,
        "forecast.html",
        run,
        tables,
        plotly,
        outline=outline,
        now=now,
        before=before if before["first_week"] else None,
        changes=changes,
        origin=origin,
        first_week=origin + timedelta(weeks=1),
        store_count=orders.filter(level="store").select(pl.n_unique("unit")).collect().item(),
        orders=rows,
        partial_levels=_partial_levels(groups),
        models=models,
        flags=flags,
        flag_counts=flag_counts,
        flags_left_out=flags_left_out,
        fallbacks=fallbacks(tables),
        fans=fans,
        packed={
            "data": data,
            "weeks": pack_json({"past": fans.past_weeks, "coming": fans.coming_weeks}),
            "fans": pack(fans.text.encode(), zlib.Z_HUFFMAN_ONLY),
        },
    )


def _models(models: pl.LazyFrame, products: pl.DataFrame) -> pl.DataFrame:
    """One row per product, largest first, with the leading part of its spectrum."""
    lengths = pl.when(pl.col("group") < MAX_SPECTRA).then(pl.col("k").fill_null(0) + EIGENVALUES_PAST_K).otherwise(0)
    finite = pl.when(pl.element().is_finite()).then(pl.element().round_sig_figs(4))
    return precise(
        models.join(products.lazy().select("product", "group"), on="product", how="left")
        .sort("group", "product", nulls_last=True)
        .select(
            *("product", "status", "stores", "weeks", "k", "noise", "tau", "beta"),
            pl.col("eigenvalues", "thresholds").fill_null([]).list.head(lengths).list.eval(finite),
        )
        .collect()
    )


def _partial_levels(groups: pl.DataFrame) -> dict[str, int]:
    """For each level that the page lacks some products of, the number that it has."""
    counts = groups.group_by("level", maintain_order=True).agg(pl.sum("shown"), whole=pl.all("shown"))
    return dict(counts.filter(~pl.col("whole")).select("level", "shown").iter_rows())
