"""What the model did with each product: its fit, and whether a simple rule had to stand in."""

import polars as pl

from tasks.report.formats import precise
from tasks.report.run import LazyTables, Outline

MAX_SPECTRA = 1_000
EIGENVALUES_PAST_K = 15
MAX_FACTORS = 30


def model_rows(tables: LazyTables, outline: Outline, orders: pl.DataFrame) -> pl.DataFrame:
    """One row per product, largest first. The largest have their leading eigenvalues and lowest shrinkage factors."""
    sizes = orders.filter(level="total").select("product", size=pl.col("mean") * pl.col("weight"))
    models = (
        outline.of_method(tables["models"])
        .join(sizes.lazy(), "product", "left")
        .sort("size", "product", descending=[True, False], nulls_last=True)
        .collect()
    )
    finite = pl.when(pl.element().is_finite()).then(pl.element().round_sig_figs(4))
    lengths = pl.col("k").fill_null(0) + EIGENVALUES_PAST_K
    spectra = models.head(MAX_SPECTRA).select(
        "product", pl.col("eigenvalues", "thresholds").fill_null([]).list.head(lengths).list.eval(finite)
    )
    factors = (
        outline.of_method(tables["explanations"])
        .filter(pl.col("shrinkage_factor").is_finite(), level=outline.level)
        .join(spectra.lazy(), "product", "semi")
        .sort("shrinkage_factor", "unit")
        .group_by("product")
        .agg(places=pl.col("unit").head(MAX_FACTORS), factors=pl.col("shrinkage_factor").round(4).head(MAX_FACTORS))
        .collect()
    )
    fits = precise(models.select("product", "status", "stores", "weeks", "k", "noise", "tau", "beta"))
    return fits.join(spectra.join(factors, "product", "left"), "product", "left", maintain_order="left")


def fallbacks(tables: LazyTables) -> pl.DataFrame:
    """One row per product and method that fell back, with the number of origins and the latest reason."""
    return (
        tables["models"]
        .filter(status="fallback")
        .group_by("product", "method")
        .agg(pl.len().alias("origins"), pl.col("message").sort_by("origin").last().str.head(300))
        .sort("product", "method")
        .collect()
    )
