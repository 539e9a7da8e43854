"""What the rows of an input must satisfy beyond their columns' types and ranges."""

import polars as pl

from casp.inputs.files import TERMS

_given = {name: pl.col(name).is_not_null() for name in ("store", "depot", "chain", "product", "category", "supplier")}
_ONE_PLACE = (_given["store"] == _given["depot"], "needs a store or a depot, and not both")
_IN_ORDER = (pl.col("end_date") < pl.col("start_date"), "has an end_date before its start_date")

# For each input, the rows that are wrong, and the end of a sentence about one of them.
FAULTS: dict[str, list[tuple[pl.Expr, str]]] = {
    "stores": [_IN_ORDER],
    "products": [_IN_ORDER],
    "stock": [_ONE_PLACE],
    "open_orders": [_ONE_PLACE],
    "terms": [
        (_given["store"] & _given["depot"], "names both a store and a depot"),
        (_given["product"] & _given["supplier"], "names both a product and a supplier: leave one of them empty"),
        (pl.all_horizontal(pl.col(*TERMS).is_null()), f"gives none of {', '.join(TERMS)}"),
    ],
    "adjustments": [
        (pl.col("units").is_null() == pl.col("percent").is_null(), "needs units or a percent, and not both"),
        (_given["product"] & _given["category"], "names both a product and a category"),
        (_given["store"] & _given["chain"], "names both a store and a chain"),
        (pl.col("last_week") < pl.col("week"), "has a last_week before its week"),
    ],
    "weights": [(pl.col("weight") < 0, "has a weight below 0: none can be negative")],
}
