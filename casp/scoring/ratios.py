"""Loss ratios between the methods of one backtest, and between two backtests."""

import polars as pl

from casp.errors import InputError
from casp.scoring.intervals import ratio_intervals
from casp.scoring.losses import ACTUAL, TARGET, Source, check_loss, scored, table

_CELL = ["level", "horizon", "quantile", "method", "reference"]
_PREFERRED_REFERENCES = ("casp-step1", "casp")
# What a retailer would forecast by without CASP.
ALTERNATIVES = ("moving-average", "seasonal-naive", "own")


def loss_ratios(tables: Source, reference: str | None = None) -> pl.DataFrame:
    """The slides' table: each method's check loss over the reference's, on the rows that both have.

    One row for each product (null for all together), level, horizon, quantile and method. `low` and `high` bound
    the ratio with 95% confidence, and `distinct` says that they exclude 1. `k` is the median over the weeks.
    The reference is casp-step1 if it was run, or else casp, or else the first method.
    """
    return ratios_from_weeks(weekly_losses(tables, reference))


def weekly_losses(tables: Source, reference: str | None = None) -> pl.DataFrame:
    """What `loss_ratios` needs, summed over units. The frames of separate batches of products can be concatenated."""
    methods = _methods(tables)
    if reference is not None and reference not in methods:
        raise InputError(f"the backtest has no method {reference}: it has {', '.join(methods)}")
    reference = reference or _reference(methods)
    return _paired_weeks(tables, tables, [(method, reference) for method in methods])


def gains(tables: Source, method: str | None = None) -> pl.DataFrame:
    """The table of `loss_ratios` for one method, by default casp, against each of the `ALTERNATIVES` that was run."""
    return ratios_from_weeks(weekly_gains(tables, method))


def weekly_gains(tables: Source, method: str | None = None) -> pl.DataFrame:
    """As `weekly_losses`, for `gains`."""
    methods = _methods(tables)
    leader = method or next(iter(sorted(methods, key=lambda name: name != "casp")), "")
    return _paired_weeks(tables, tables, [(leader, rival) for rival in ALTERNATIVES if rival != leader])


def ratios_from_weeks(weekly: pl.DataFrame) -> pl.DataFrame:
    """`loss_ratios`, from `weekly_losses`."""
    # Sorted, so that sums are rounded alike however the products were batched.
    weekly = weekly.sort("product", "week")
    together = weekly.group_by(*_CELL, "week", maintain_order=True).agg(pl.col("loss", "reference_loss").sum())
    both = pl.concat([weekly, together], how="diagonal")
    spikes = pl.concat([weekly, weekly.with_columns(product=pl.lit(None, pl.String))]).group_by("product", "method")
    return (
        ratio_intervals(both, ["product", *_CELL])
        .join(spikes.agg(pl.col("k").median().round().cast(pl.Int32)), ["product", "method"], nulls_equal=True)
        .select("product", *_CELL[:-1], "k", "loss", "reference", "ratio", "low", "high", "distinct")
        .sort("product", *_CELL)
    )


def compare(tables_a: Source, tables_b: Source) -> pl.DataFrame:
    """The table of `loss_ratios` for run b against run a, on the rows whose actual sales the two runs agree on.

    Each method of b is set against the same method in a, or against a's reference if a did not run it.
    """
    in_a = _methods(tables_a)
    rivals = [(method, method if method in in_a else _reference(in_a)) for method in _methods(tables_b)]
    weekly = _paired_weeks(tables_b, tables_a, rivals)
    if weekly.is_empty():
        raise InputError("nothing to compare: both runs must be backtests of the same products, weeks and quantiles")
    return ratios_from_weeks(weekly)


def verdicts(ratios: pl.DataFrame) -> list[str]:
    """For each method of a `loss_ratios` or `compare` table, a sentence on whether it differs from its reference."""
    overall = ratios.filter(pl.col("product").is_null())
    # Within one run the reference is also set against itself; between runs that is the comparison wanted.
    itself = (pl.col("method") == pl.col("reference")) & (pl.col("ratio") == 1).all().over("method")
    sentences = []
    for (method, reference), cells in overall.filter(~itself).group_by("method", "reference", maintain_order=True):
        rival = "the other run" if method == reference else reference
        distinct = cells.filter("distinct")["ratio"]
        better, worse = int((distinct < 1).sum()), int((distinct > 1).sum())
        counts = {"better": better, "worse": worse, "cannot be told apart": len(cells) - better - worse}
        if distinct.is_empty():
            sentences.append(f"{method} and {rival} cannot be told apart on these weeks.")
        else:
            found = ", ".join(f"{verdict} in {count}" for verdict, count in counts.items() if count)
            slight = "; these differences are under 1%" if ((distinct - 1).abs() < 0.01).all() else ""
            sentences.append(f"{method} against {rival}: {found} of {len(cells)} comparisons{slight}.")
    return sentences


def _methods(tables: Source) -> list[str]:
    methods = table(tables, "forecasts").select(pl.col("method").unique(maintain_order=True))
    return methods.collect(engine="streaming")["method"].to_list()


def _reference(methods: list[str]) -> str:
    return next((method for method in (*_PREFERRED_REFERENCES, *methods) if method in methods), "")


def _paired_weeks(tables: Source, reference_tables: Source, pairs: list[tuple[str, str]]) -> pl.DataFrame:
    """For each pair, the weekly losses of a method in `tables` beside those of a reference, on the rows of both."""
    keys = [*TARGET, "quantile"]
    rivals = scored(reference_tables).filter(pl.col("method").is_in([reference for _, reference in pairs]))
    spikes = table(tables, "models").select("method", "product", "origin", "k")
    return (
        scored(tables)
        .select("method", *keys, "origin", ACTUAL, loss=check_loss())
        .join(pl.LazyFrame(pairs, {"method": pl.String, "reference": pl.String}, orient="row"), "method")
        .join(
            rivals.select(*keys, reference="method", reference_actual=ACTUAL, reference_loss=check_loss()),
            ["reference", *keys],
        )
        .filter(ACTUAL.is_close(pl.col("reference_actual")))
        .group_by("product", *_CELL, "week")
        .agg(pl.col("origin").max(), pl.col("loss", "reference_loss").sum())
        .join(spikes, ["method", "product", "origin"], "left")
        .drop("origin")
        .collect(engine="streaming")
    )
