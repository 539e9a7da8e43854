import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import duckdb
import pytest

from casp.errors import InputError
from tasks.warehouse import WarehouseHeldError, connect
from tasks.warehouse import connection as connection_module


def count_notes(workspace):
    with connect(workspace) as connection:
        return connection.execute("select count(*) from notes").fetchone()[0]


def add_note(workspace):
    with connect(workspace, write=True) as connection:
        connection.execute("insert into notes values ('run', 'note')")


@contextmanager
def notebook(workspace):
    """Another program, with the file open for reading."""
    code = "import duckdb, sys; c = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", code, workspace.warehouse]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def wait_for_output(capsys, text):
    printed = ""
    for _ in range(600):
        printed += capsys.readouterr().out
        if text in printed:
            return
        time.sleep(0.05)
    pytest.fail(f"{text!r} was never printed")


def test_reading_a_folder_without_a_warehouse_creates_nothing(workspace):
    assert count_notes(workspace) == 0
    assert not list(workspace.root.iterdir())


def test_a_failed_write_changes_nothing(workspace):
    add_note(workspace)

    def fail_halfway():
        with connect(workspace, write=True) as connection:
            connection.execute("delete from notes")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    assert count_notes(workspace) == 1


def test_a_second_command_waits_its_turn_and_says_so(workspace, capsys):
    second = threading.Thread(target=add_note, args=[workspace])
    with connect(workspace, write=True) as connection:
        second.start()
        wait_for_output(capsys, "Waiting for another casp command")
        connection.execute("insert into notes values ('run', 'first')")
    second.join()
    assert count_notes(workspace) == 2


def test_a_notebook_is_waited_for(workspace, capsys):
    add_note(workspace)
    writer = threading.Thread(target=add_note, args=[workspace])
    with notebook(workspace) as process:
        assert count_notes(workspace) == 1
        writer.start()
        wait_for_output(capsys, f"(PID {process.pid}). Waiting")
    writer.join()
    assert count_notes(workspace) == 2


def test_a_notebook_that_stays_is_named(workspace, monkeypatch):
    monkeypatch.setattr(connection_module, "PATIENCE_SECONDS", 0.1)
    add_note(workspace)
    with notebook(workspace) as process, pytest.raises(WarehouseHeldError, match=rf"python.*PID {process.pid}"):
        add_note(workspace)


@pytest.mark.parametrize("content", [b"", b"week,store,units\n" * 1000])
def test_a_damaged_file_is_refused_untouched(workspace, content):
    workspace.warehouse.write_bytes(content)
    with pytest.raises(InputError, match="damaged"):
        add_note(workspace)
    assert workspace.warehouse.read_bytes() == content


def test_another_programs_database_is_refused(workspace):
    with duckdb.connect(workspace.warehouse) as connection:
        connection.execute("create table mine (x integer)")
    with pytest.raises(InputError, match="not a casp warehouse"):
        add_note(workspace)


def test_duckdb_downloads_nothing_and_keeps_to_its_memory(workspace):
    with connect(workspace, write=True) as connection:
        settings = dict(connection.sql("select name, value from duckdb_settings()").fetchall())
    assert settings["autoinstall_known_extensions"] == settings["autoload_known_extensions"] == "false"
    assert settings["memory_limit"].endswith("GiB")
    assert float(settings["memory_limit"].split()[0]) <= 2


def test_no_room_to_spill_is_told_as_a_full_disk(workspace):
    def sort_too_much():
        with connect(workspace, write=True) as connection:
            connection.execute("set threads = 1; set memory_limit = '20MB'; set max_temp_directory_size = '1MB'")
            connection.execute("create temp table numbers as select random() from range(10_000_000) order by 1")

    with pytest.raises(OSError, match="No space left"):
        sort_too_much()
