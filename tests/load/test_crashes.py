import shutil
import signal

import pytest

from tasks.warehouse import connect
from tasks.workspace import Workspace
from tests.forks import KILLS, forks_of
from tests.load.helpers import grid, load, stored, write

OLD = grid(range(4))
CORRECTED = [(*key, -1) for *key, _ in grid([3])]
NEW = grid([4, 5], "abcdef", ("cola", "tea"))
FILES = ["corrected.csv", "new.csv"]
TABLES = ("sales", "sales_history", "store_weeks", "store_keys", "calendar", "quarantine", "repeated_facts")


@pytest.fixture(scope="module")
def crash():
    with forks_of("tests.load.crashing_loads") as call:
        yield lambda shop, files, **how: call(root=str(shop.root), files=files, **how)


@pytest.fixture
def shop(shop):
    load(shop, write(shop, "old.csv", OLD))
    write(shop, "corrected.csv", CORRECTED + OLD[:5])
    write(shop, "new.csv", [*NEW, "soon,a,cola,1"])
    return shop


@pytest.fixture
def copy(tmp_path_factory):
    return lambda shop: Workspace(shutil.copytree(shop.root, tmp_path_factory.mktemp("copy"), dirs_exist_ok=True))


def state(shop):
    with connect(shop) as connection:
        tables = [connection.execute(f"from {table} order by all").fetchall() for table in TABLES]
        return [*tables, connection.execute("select load_id from loads where undone_at is null").fetchall()]


def assert_next_load_works(shop):
    load(shop, *FILES)
    assert stored(shop) == OLD[:15] + CORRECTED + NEW
    assert not list((shop.state / "scratch").iterdir())


@pytest.mark.parametrize(("files", "kills"), [(FILES, KILLS), ([], KILLS // 3)], ids=["load", "undo"])
def test_kill_9_at_many_points_leaves_the_last_good_state(shop, copy, crash, files, kills):
    if not files:
        load(shop, *FILES)
    before, finished = state(shop), copy(shop)
    status, printed = crash(finished, files)
    assert status == 0, printed
    after, lines = state(finished), int(printed.split()[-1])
    assert after != before
    for kill in range(1, kills + 1):
        status, printed = crash(shop, files, kill_at_line=kill * lines // (kills + 1))
        assert status == -signal.SIGKILL, printed
        if (found := state(shop)) != before:
            assert found == after
            break
    assert_next_load_works(shop)


def test_kill_9_while_duckdb_commits_leaves_all_of_the_load_or_none(shop, copy, crash):
    finished = copy(shop)
    load(finished, *FILES)
    whole = state(shop), state(finished)
    for kill in range(KILLS // 2):
        killed = copy(shop)
        assert crash(killed, FILES, kill_in_commit=0.06 * (kill / (KILLS // 2)) ** 2)[0] == -signal.SIGKILL
        assert state(killed) in whole
    assert_next_load_works(killed)


def test_a_full_disk_gets_one_message_and_loses_nothing(shop, crash):
    before = state(shop)
    # In turn too little room for the validated rows, and for the warehouse's log.
    for largest_file in (100, 4_000):
        status, printed = crash(shop, FILES, largest_file=largest_file)
        assert status == 1
        assert printed.startswith("Error: "), printed
        assert state(shop) == before
    assert_next_load_works(shop)
