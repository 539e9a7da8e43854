"""What ordering needs of a run, and what is wrong with its inputs, found once before any work starts."""

from datetime import timedelta

import polars as pl

from casp.errors import InputError
from casp.inputs.checked import Inputs
from casp.inputs.columns import listing
from casp.inputs.files import MAX_LEAD_TIME, RunKind
from casp.model.hierarchy import UNASSIGNED, chain_level
from casp.options import Options
from casp.ordering.calendar import Calendar
from casp.ordering.policy import WEEKS_AFTER
from casp.ordering.stock import is_stale
from casp.ordering.terms import place, with_terms

# A case or a minimum order can last long, so the forecast must show whether its season does.
WEEKS_FOR_A_LOT = 8


def weeks_ahead(options: Options, inputs: Inputs, run: RunKind) -> int:
    """How many of the coming weeks the orders depend on."""
    stock = inputs.get("stock") if run == "forecast" else None
    frames = [frame for frame in (inputs.products, inputs.get("terms"), stock) if frame is not None]

    def largest(term: str) -> float:
        return max(float(frame[term].fill_null(0).to_numpy().max(initial=0)) for frame in frames if term in frame)

    lead_time = min(max(options.lead_time, int(largest("lead_time"))), MAX_LEAD_TIME)
    if stock is None and run != "inventory":
        return lead_time
    if largest("case_size") or largest("min_order"):
        return lead_time + WEEKS_FOR_A_LOT
    has_costs = largest("shortage_cost") or any(aim.shortage_cost for aim in (options, *options.overrides))
    return lead_time + WEEKS_AFTER * bool(has_costs)


def check_orders(options: Options, inputs: Inputs) -> list[str]:
    """Refuse rules and terms that cannot be kept, and return the notes for the reader."""
    level = chain_level(inputs.levels)
    chains = inputs.stores[level].fill_null(UNASSIGNED) if level in inputs.stores else pl.Series(dtype=pl.String)
    names = {"product": inputs.products["product"], "category": inputs.products["category"], "chain": chains}
    for rule in options.overrides:
        for kind, known in names.items():
            if (name := getattr(rule, kind)) is not None and name not in known:
                raise InputError(f"an override names the {kind} {name!r}, which has no sales")
    if (stock := inputs.get("stock")) is None:
        return ["The open orders are not used, as there is no stock."] * (inputs.get("open_orders") is not None)
    suppliers = inputs.products.select("product", "supplier")
    with_terms(stock.select("product", "store", "depot", place()).join(suppliers, on="product"), options, inputs)
    calendar = Calendar.of(inputs.origin, options)
    return _stale_stock(stock, calendar, options) + _later_stock(stock, calendar) + _overdue(inputs)


def _stale_stock(stock: pl.DataFrame, calendar: Calendar, options: Options) -> list[str]:
    if (stale := stock.filter(is_stale(calendar))).is_empty():
        return []
    places = stale.select(pl.coalesce("store " + pl.col("store"), "depot " + pl.col("depot")).unique()).to_series()
    which = "" if len(stale) == len(stock) else f" for {len(stale):,} of the stock's rows ({listing(places)})"
    note = (
        f"No order quantities{which}: the stock is from {stale['date'].max()!s}, before the latest week of sales ended "
        f"on {calendar.last_day}. Count the stock again."
    )
    may_be_current = stale.select((pl.col("date") >= calendar.origin).any()).item() and calendar.origin.weekday() != 0
    if may_be_current and options.weeks_dated_by == "auto":
        note += ' If your weeks are dated by their last day, set weeks_dated_by = "last-day".'
    return [note]


def _later_stock(stock: pl.DataFrame, calendar: Calendar) -> list[str]:
    if not (stock["date"] >= calendar.order_date + timedelta(weeks=1)).any():
        return []
    return [
        f"The stock is from {stock['date'].max()!s}, over a week after the sales end. The orders take it for the stock "
        f"on {calendar.order_date}; load any later sales first."
    ]


def _overdue(inputs: Inputs) -> list[str]:
    orders = inputs.get("open_orders")
    if orders is None or not (late := (orders["week"] <= inputs.origin).sum()):
        return []
    return [f"Open orders that are overdue ({late:,}) are taken to come at the start of the coming week."]
