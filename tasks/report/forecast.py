"""The report of one forecast, and the page of one product in one place."""

from collections.abc import Callable
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from casp.errors import InputError
from tasks.report.analysts import model_rows
from tasks.report.catalogue import catalogue, with_shelf_prices
from tasks.report.categories import category_rows
from tasks.report.orders import headline, listed_orders, read_orders, read_previous, with_stores_sums
from tasks.report.page import Page
from tasks.report.run import UNIT, Background, LazyTables, Outline, RunInfo
from tasks.report.series import Calendar, describe_series, most_wanted
from tasks.report.worklist import worklists

# Writes one HTML file that needs nothing else.
Draft = Callable[[Path, RunInfo], None]


class _Forecast:
    """What both pages are made from."""

    def __init__(self, run: RunInfo, tables: LazyTables, background: Background) -> None:
        self._tables, self._background = tables, background
        models = tables["models"].select("product", "origin").collect()
        origin: date = models.select(pl.max("origin")).item()
        self.outline = outline = Outline.of(run, tables["orders"])
        self.calendar = Calendar.of(tables, origin)
        self.previous = read_previous(background, outline)
        codes = [models["product"], self.previous["product"].unique()]
        self.product_count = models["product"].n_unique()
        self.products = with_shelf_prices(catalogue(pl.concat(codes), background.products), background.sales, origin)
        orders = read_orders(run, tables, outline, self.products)
        self.headline = headline(orders, self.previous, outline.level)
        self.worklists = worklists(
            tables, outline, background, orders=orders, previous=self.previous, products=self.products, origin=origin
        )
        self.stores = pl.DataFrame(
            [column.cast(pl.String) for column in background.stores if column.name in ("store", *outline.levels)]
        )
        self.orders = with_stores_sums(orders, self.stores) if self.headline["has_stock"] else orders

    def series(self, keys: pl.DataFrame) -> pl.DataFrame:
        return describe_series(
            keys, self._tables, self.outline, self._background, orders=self.orders, calendar=self.calendar
        )

    def page_data(self) -> dict[str, Any]:
        return {
            "past": self.calendar.past,
            "coming": self.calendar.coming,
            "levels": self.outline.levels,
            "lines": pl.concat(
                [worklist.lines.with_columns(kind=pl.lit(kind)) for kind, worklist in self.worklists.items()]
                or [pl.DataFrame()]
            ),
        }


def draft_forecast_report(run: RunInfo, tables: LazyTables, background: Background) -> Draft:
    """Do the slow part, which need not wait to hear whether the run is a trial."""
    page = Page("forecast.html")
    forecast = _Forecast(run, tables, background)
    outline, calendar = forecast.outline, forecast.calendar
    listed = listed_orders(forecast.orders, forecast.previous, forecast.headline["has_stock"])
    series = forecast.series(most_wanted(forecast.orders, [w.lines for w in forecast.worklists.values()], calendar))
    categories = category_rows(tables, outline, forecast.products, calendar)
    models = model_rows(tables, outline, forecast.orders)
    page.add_data("data", **forecast.page_data(), orders=listed, categories=categories, stores=forecast.stores)
    page.add_data("series", series=series)
    page.add_data("models", models=models)
    return partial(
        page.write,
        tables=tables,
        products=forecast.products,
        outline=outline,
        calendar=calendar,
        now=forecast.headline,
        product_count=forecast.product_count,
        worklists=forecast.worklists,
        orders=listed,
        orders_left_out=forecast.orders.height - listed.height,
        categories=categories,
        models=models,
    )


def write_pair_page(
    path: Path, run: RunInfo, tables: LazyTables, background: Background, product: str, unit: str
) -> None:
    """Draw and explain one product in one store, chain or "total". `tables` need only that product's rows."""
    places = pl.concat(
        [tables["orders"].select(UNIT), tables["flags"].select("product", level=pl.lit("store"), unit="store")]
    )
    # A store and a chain may have the same id.
    keys = places.filter(product=product, unit=unit).sort(pl.col("level") != "store").head(1).collect()
    if keys.is_empty():
        raise InputError(f"Run {run.run_id} has no forecast of product {product!r} for {unit!r}.")
    page = Page("pair.html")
    forecast = _Forecast(run, tables, background)
    page.add_data("data", **forecast.page_data())
    page.add_data("series", series=forecast.series(keys))
    page.write(
        path,
        run,
        tables,
        forecast.products.filter(product=product),
        calendar=forecast.calendar,
        **keys.row(0, named=True),
    )
