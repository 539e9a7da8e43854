import subprocess

from typer.testing import CliRunner

from flows.cli import app
from tasks.loading.turn import load_turn
from tests.load.helpers import grid, stored, write


def test_load_list_and_undo(shop, run_casp, monkeypatch):
    write(shop, "a.csv", [*grid(range(5)), "2024-01-01,f,cola,lots"], "week,store,product,Qty")
    refused = run_casp("load", "a.csv", cwd=shop.root)
    assert refused.returncode == 1
    assert refused.stderr.startswith("Error: a.csv has no column for: units.")
    assert "Traceback" not in refused.stderr

    loaded = run_casp("load", "a.csv", "--column", "units=Qty", cwd=shop.root)
    assert (loaded.returncode, loaded.stderr) == (0, "")
    assert "Load 1: a.csv, 2024-01-01 to 2024-01-29. Rows: 25 new, 1 quarantined." in loaded.stdout
    assert "Put later sales in incoming/" in loaded.stdout
    assert (shop.root / "incoming").is_dir()

    monkeypatch.chdir(shop.root)
    assert "a.csv    27  Qty     lots" in CliRunner().invoke(app, "quarantine").stdout
    assert "a.csv   2024-01-01  2024-01-29   25" in CliRunner().invoke(app, "loads").stdout
    assert CliRunner().invoke(app, "undo 1").exit_code == 0
    assert stored(shop) == []


def test_a_second_load_waits_its_turn_and_says_so(shop, casp_command, prefect_server):
    write(shop, "a.csv", grid(range(2)))
    with load_turn(shop):
        second = subprocess.Popen([casp_command, "load", "a.csv"], cwd=shop.root, stdout=subprocess.PIPE, text=True)
        assert second.stdout.readline() == "Waiting for another casp load to finish...\n"
        assert stored(shop) == []
    second.communicate()
    assert stored(shop) == grid(range(2))
