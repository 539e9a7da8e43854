"""Through the real command."""

import re
import subprocess
import sys

import polars as pl


def test_a_mistake_is_refused_before_a_server_starts(run_casp, shop):
    result = run_casp("forecast", "--out", "forecast.txt", cwd=shop.root, env={"PREFECT_API_URL": ""})
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert "forecast.txt" in result.stderr
    assert [path.name for path in shop.root.iterdir()] == ["casp.duckdb"]


def test_the_demo_and_then_the_commands_that_look_after_its_warehouse(casp, tmp_path):
    printed = casp("demo", "--stores", 12, cwd=tmp_path)
    reports = re.findall(r"^  (\S+\.html)$", printed, re.MULTILINE)
    assert [(tmp_path / report).is_file() for report in reports] == [True] * 3
    assert "Planners' adjustments" in printed
    demo = tmp_path / "casp-demo"
    live = pl.read_csv(demo / "published/order_file.csv")
    assert live.height
    assert (live["units"] > 0).all()
    assert pl.read_parquet(demo / "published/category_forecasts.parquet").height
    assert pl.read_parquet(demo / "published/backtest/category_metrics.parquet").height

    casp("backup", "backups/first.duckdb", cwd=demo)
    trial, explain = re.findall(r"^  (?:uv run )?casp ((?:forecast|explain) .*)$", printed, re.MULTILINE)
    assert "It is a trial" in casp(*trial.split(), cwd=demo)
    assert pl.read_excel(demo / "trial.xlsx")["units"].sum() > live["units"].sum()
    assert (demo / casp(*explain.split(), cwd=demo).split()[-1].rstrip(".")).is_file()

    assert "Deleted 1 run." in casp("prune", "--keep", 1, cwd=demo)
    casp("restore", "backups/first.duckdb", cwd=demo)
    status = casp("status", cwd=demo)
    assert "156, from" in status
    [forecast] = re.findall(r"^(\S+) +forecast .* published, weekly job$", status, re.MULTILINE)
    casp("export", forecast, "--table", "order_file", "--out", "again.csv", cwd=demo)
    assert pl.read_csv(demo / "again.csv").equals(live)


def test_a_real_panel_runs_and_its_scorer_accepts_the_output(casp, shared, tmp_path):
    panel = shared / "panels" / "orange_juice"
    files = (panel / "sales.parquet", "--stores", panel / "stores.csv")
    casp("load", *files, "--drivers", "price,deal,feature", cwd=tmp_path)
    options = ("--weeks", 26, "--quantile", 0.5, "--quantile", 0.95, "--method", "casp")
    casp("backtest", *options, "--out", "backtest.csv", cwd=tmp_path)

    command = [sys.executable, shared / "bin" / "score.py", panel, tmp_path / "backtest.csv"]
    score = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]
    assert float(score) < 1.1
