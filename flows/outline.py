"""The order of the steps that several kinds of run share."""

from collections.abc import Callable
from typing import cast

from tasks.executors.threads import meanwhile
from tasks.model import check_failures, combine_pieces, forecast_pieces, learn_catalogue
from tasks.prepare import plan_pieces, read_inputs, snapshot_sales, survey_sales
from tasks.publish import Outcome, conclude_run, finish, publish_parquet, store_results, write_outputs
from tasks.report import prepare_report
from tasks.runs.request import RunRequest
from tasks.runs.work import Work, open_work
from tasks.warehouse.runs import Run


def run_model(work: Work) -> None:
    """The steps that every kind of run begins with."""
    with meanwhile(lambda: prepare_report(work.request.kind)) as prepared:
        read_inputs(work)
        snapshot_sales(work)
        survey_sales(work)
        plan_pieces(work)
        learn_catalogue(work)
        forecast_pieces(work)
        check_failures(work)
        combine_pieces(work)
        prepared.result()


def replay(
    request: RunRequest,
    score: Callable[[Work], None],
    report: Callable[[Work, Run], None],
    show: Callable[[Work], None],
) -> Outcome:
    """Either kind of backtest."""
    with open_work(request) as work:
        run_model(work)
        score(work)
        stored = store_results(work, conclude_run(work))
        publish_parquet(work)
        report(work, stored.run)
        write_outputs(work)
        show(work)
        return cast(Outcome, finish(work, stored))
