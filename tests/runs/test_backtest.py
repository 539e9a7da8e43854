import polars as pl
import pytest

from casp import scoring
from casp.errors import InputError
from flows.backtest import backtest_flow
from tasks.runs import compute
from tasks.runs.checkpoints import checkpoint_folder, remove_checkpoints
from tasks.runs.request import check_request
from tasks.terminal.compare import compare_runs
from tasks.warehouse import connect
from tests.runs.support import SALES, WEEKS, assert_same, library_backtest, stored

pytestmark = pytest.mark.usefixtures("in_process", "a_batch_per_product")

# Written apart from casp.scoring, from the stored forecasts.
CHECK_LOSS = """
    select method, product, level, unit, week, quantile,
        avg(greatest(quantile * (actual - scored_forecast), (1 - quantile) * (scored_forecast - actual))) as check_loss,
        avg((actual <= scored_forecast)::integer) as coverage
    from forecasts where actual is not null
    group by method, level, quantile, grouping sets ((), product, unit, week, (product, unit), (product, week))
"""


def test_batches_and_dense_methods_give_the_librarys_tables_and_every_metric(shop, capsys):
    options = {"methods": ["casp", "casp-step1", "poet"], "quantiles": [0.5, 0.95], "lead_time": 2}
    run_id = backtest_flow(str(shop.root), weeks=5, options=options).run_id

    expected = library_backtest(weeks=5, **options)
    for table in ("forecasts", "orders", "scores", "models"):
        assert_same(stored(shop, run_id, table), expected.by_name()[table])
    assert_same(stored(shop, run_id, "loss_ratios"), scoring.loss_ratios(expected))
    assert_same(
        stored(shop, run_id, "order_metrics").filter(pl.col("product").is_null()).drop("product"),
        scoring.score_orders(expected),
    )
    with connect(shop) as connection:
        by_sql = connection.sql(CHECK_LOSS).pl()
    assert_same(by_sql, stored(shop, run_id, "metrics"))

    printed = capsys.readouterr().out
    ratio = scoring.loss_ratios(expected).filter(
        pl.col("product").is_null(), method="poet", level="chain", quantile=0.5
    )
    assert "{ratio:.3f}  {low:.3f} to {high:.3f}".format(**ratio.row(0, named=True)) in printed
    orders = scoring.score_orders(expected).row(0, named=True)
    assert f"{orders['coverage']:.3f}" in printed.split("the demand of 2 weeks")[1]
    assert "cannot be told apart" in printed
    assert "taken as known" in printed
    assert not list((shop.state / "backtests").glob("*/"))


def test_own_forecasts_are_scored_beside_ours_and_two_runs_can_be_compared(shop, capsys):
    own = SALES.filter(pl.col("week") >= WEEKS[-4]).select("week", "store", "product", forecast=pl.col("units") + 10)
    own.write_csv(shop.root / "own.csv")
    known = backtest_flow(str(shop.root), weeks=4, methods=["casp"], own="own.csv")
    unknown = backtest_flow(str(shop.root), weeks=4, methods=["casp"], known_drivers=False)
    assert "taken as unknown" in capsys.readouterr().out

    theirs = stored(shop, known.run_id, "metrics").filter(method="own")
    assert theirs["product"].n_unique() == 4  # Three, and all together.
    assert theirs["check_loss"].to_list() == pytest.approx([10 * 0.05] * theirs.height)

    compare_runs(shop, known.run_id, unknown.run_id)
    losses = [
        stored(shop, run.run_id, "loss_ratios").filter(pl.col("product").is_null(), method="casp", level="store")[
            "loss"
        ]
        for run in (known, unknown)
    ]
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["known_drivers", "true", "false"] in printed
    assert f"{losses[1].item() / losses[0].item():.3f}" in next(line for line in printed if line[:1] == ["store"])


def test_an_interrupted_backtest_fits_only_the_batches_that_are_left(shop, monkeypatch, capsys):
    real, fitted = compute.forecast_batch, []

    def stop_at_the_third(job, learnt, batch, *more):
        fitted.append(batch.products[0])
        if len(fitted) == 3:
            raise InputError("interrupted")
        return real(job, learnt, batch, *more)

    monkeypatch.setattr(compute, "forecast_batch", stop_at_the_third)
    with pytest.raises(InputError):
        backtest_flow(str(shop.root), weeks=3, methods=["casp"])
    run_id = backtest_flow(str(shop.root), weeks=3, methods=["casp"]).run_id

    assert fitted[3:] == fitted[2:3]
    assert "2 of 3 batches are done" in capsys.readouterr().out
    assert_same(stored(shop, run_id, "forecasts"), library_backtest(weeks=3, methods=["casp"]).forecasts)


def test_only_the_same_data_options_and_files_share_a_checkpoint(shop):
    def interrupted(data="v1", weeks=4, weights="1", **options):
        (shop.root / "weights.csv").write_text(weights)
        request = check_request(str(shop.root), "backtest", {"weights": "weights.csv"}, options, backtest_weeks=weeks)
        with pytest.raises(KeyboardInterrupt), checkpoint_folder(request, data) as folder:  # noqa: PT012
            remove_checkpoints(shop)
            raise KeyboardInterrupt
        assert folder.exists()
        return folder

    folders = [interrupted(), interrupted(data="v2"), interrupted(weeks=5), interrupted(weights="2"), interrupted(k=1)]
    assert len(set(folders)) == len(folders)
    assert not folders[0].exists()
    assert interrupted() == folders[0]
