"""A backtest of each real panel through the library, beside LightGBM refitted every week."""

from collections.abc import Iterator

from benchmarks.bench import CORES, Bench
from benchmarks.panels import SCORED_WEEKS, Panel
from benchmarks.peers.backtests import origins
from benchmarks.peers.series import NEXT_WEEK, weekly_series
from benchmarks.table import Row, Table, at_least
from benchmarks.timing import seconds


def run(bench: Bench) -> Iterator[Table]:
    # Early, middle and late, since a refit costs more as the history grows.
    sample = bench.size(slice(4, None, 9), quick=slice(1))
    if panels := bench.panels[: bench.size(None, quick=1)]:
        yield Table(
            f"Backtest {SCORED_WEEKS} weeks, stores and chains, at two quantiles",
            [_row(panel, sample, bench.size(3, quick=1)) for panel in panels],
            f"LightGBM has {CORES} threads. Its lag features are built once; {len(range(SCORED_WEEKS)[sample])} of its "
            f"{SCORED_WEEKS} weekly refits are timed, and scaled up.",
        )


def _row(panel: Panel, sample: slice, repeats: int) -> Row:
    from benchmarks.peers.lightgbm import forecast_target, lag_features

    ours = seconds(panel.backtest, repeats)
    series, dates = weekly_series(panel.sales, panel.stores, panel.drivers), origins(panel)[sample]
    preparing, features = seconds(lambda: lag_features(series), repeats), lag_features(series)
    refitting = seconds(lambda: forecast_target(features, panel.drivers, NEXT_WEEK, dates, 1, CORES))
    theirs = preparing + refitting * SCORED_WEEKS / len(dates)
    return {"panel": panel.name, "LightGBM's seconds": theirs, "CASP's seconds": ours} | at_least(theirs / ours, 30)
