"""Scores for the tables of a backtest. `tables` is a `Tables`, or a mapping of table names to frames, lazy or not."""

from casp.scoring.adjustments import score_adjustments
from casp.scoring.drift import drift
from casp.scoring.metrics import pool_products, score_categories, score_orders, summarise
from casp.scoring.own import own_tables, with_own_forecasts
from casp.scoring.ratios import compare, gains, loss_ratios, ratios_from_weeks, verdicts, weekly_gains, weekly_losses

__all__ = [
    "compare",
    "drift",
    "gains",
    "loss_ratios",
    "own_tables",
    "pool_products",
    "ratios_from_weeks",
    "score_adjustments",
    "score_categories",
    "score_orders",
    "summarise",
    "verdicts",
    "weekly_gains",
    "weekly_losses",
    "with_own_forecasts",
]
