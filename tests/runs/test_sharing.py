"""Commands that meet each other, or someone else's program, at the warehouse."""

import os
import subprocess
from contextlib import ExitStack

import duckdb
import polars as pl
import pytest

from flows.forecast import forecast_flow
from tasks.warehouse import connect
from tasks.warehouse.connection import take_turn
from tasks.warehouse.runs import list_runs
from tests.runs.support import SALES, assert_same, library_backtest, library_forecast, stored


@pytest.fixture
def start(casp_command, shop):
    def start(*arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = processes.enter_context(subprocess.Popen([casp_command, *arguments], cwd=shop.root, **pipes))
        processes.callback(process.kill)
        return process

    with ExitStack() as processes:
        yield start


def line_with(process, text):
    printed = []
    for line in process.stdout:
        if text in line:
            return line
        printed.append(line)
    pytest.fail(f"the command ended without saying {text!r}:\n{''.join(printed)}")


def assert_succeeds(process):
    printed = process.stdout.read()
    assert process.wait() == 0, printed


def test_two_commands_at_once_wait_their_turn_and_both_store_their_runs(shop, start):
    with take_turn(shop):
        commands = [start("forecast"), start("backtest", "--weeks", "2", "--method", "casp")]
        for command in commands:
            line_with(command, "Waiting for another casp command")
    for command in commands:
        assert_succeeds(command)

    with connect(shop) as connection:
        runs = {run.kind: run.run_id for run in list_runs(connection) if run.is_current}
    assert_same(stored(shop, runs["forecast"], "forecasts"), library_forecast(SALES).forecasts)
    assert_same(stored(shop, runs["backtest"], "forecasts"), library_backtest(weeks=2).forecasts)


def test_a_forecast_names_the_notebook_that_it_waits_for_and_spares_a_reader_of_the_parquet(shop, start):
    first = forecast_flow(str(shop.root))
    with (shop.published / "orders.parquet").open("rb") as being_read:
        with duckdb.connect(shop.warehouse, read_only=True):
            command = start("forecast")
            assert f"(PID {os.getpid()})" in line_with(command, "Waiting up to")
        assert_succeeds(command)
        assert set(pl.read_parquet(being_read.read())["run_id"]) == {first.run_id}
    assert first.run_id not in pl.read_parquet(shop.published / "orders.parquet", glob=False)["run_id"]
