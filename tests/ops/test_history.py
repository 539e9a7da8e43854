"""The creation and migration of the server's database."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from tasks.prefect_server import history


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Prepare a workspace's database, and return its rows: one for each migration that it has been through."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def in_folder(name):
        database = tmp_path / name / "prefect.db"
        database.parent.mkdir(exist_ok=True)

        async def migrate():
            with closing(sqlite3.connect(database)) as connection:
                connection.executescript(f"create table if not exists t (x); insert into t values ('{name}')")

        monkeypatch.setattr(history, "migrate", migrate)
        asyncio.run(history.prepare_history(database, lambda: None))
        with closing(sqlite3.connect(database)) as connection:
            return [name for (name,) in connection.execute("select x from t")]

    return in_folder


def test_only_a_users_first_workspace_and_a_new_prefect_need_migrations(start, monkeypatch):
    assert start("first") == start("first") == start("second") == ["first"]
    monkeypatch.setattr(history, "version", lambda _: "99")
    assert start("second") == start("second") == ["first", "second"]
    assert start("third") == ["third"]


def test_a_cache_that_cannot_be_written_is_done_without(start, tmp_path):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert (start("first"), start("second")) == (["first"], ["second"])
