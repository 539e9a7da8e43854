"""Which files a pull reads, and which it passes over."""

import os
import shutil

import pytest

from casp.errors import InputError
from tasks.loading import prepare
from tasks.loading.undo import undo_load
from tasks.sources.problems import SourceDownError
from tests.load.helpers import counts, grid, load, stored, week, write


def test_files_are_read_oldest_first_and_once_and_the_others_are_named(shop, capsys):
    os.utime(write(shop, "incoming/z.csv", grid([0, 1])), (1, 1))
    write(shop, "incoming/fix.csv", [(week(1), "a", "cola", 5)])
    for ignored in (".hidden.csv", "~$open.xlsx", "b.csv.part"):
        write(shop, f"incoming/{ignored}", ["nonsense"])
    assert [counts(loaded) for loaded in load(shop)] == [(10, 0, 0, 0), (0, 1, 0, 0)]
    assert "incoming/.hidden.csv, incoming/b.csv.part, incoming/~$open.xlsx." in capsys.readouterr().out
    assert load(shop) == []


def test_a_file_that_is_moved_is_not_read_again(shop):
    path = write(shop, "incoming/a.csv", grid([0, 1]))
    load(shop)
    load(shop, write(shop, "b.csv", [(*row[:3], 555) for row in grid([0, 1])]), overlap="replace")
    (path.parent / "done").mkdir()
    path.rename(path.parent / "done/a-old.csv")
    assert load(shop) == []


def test_an_undone_file_stays_out_until_it_is_dropped_again(shop, capsys):
    path = write(shop, "incoming/a.csv", grid([0, 1]))
    load(shop)
    shutil.copy2(path, shop.root / "kept.csv")
    undo_load(shop)
    assert load(shop) == []
    assert "since their loads were undone: incoming/a.csv" in capsys.readouterr().out
    shutil.copy2(shop.root / "kept.csv", path)
    load(shop)
    assert stored(shop) == grid([0, 1])
    assert load(shop) == []


def test_a_file_that_is_still_being_written_is_waited_for(shop, monkeypatch):
    path = write(shop, "incoming/a.csv", grid([0, 1]))
    with path.open("a") as file:
        with pytest.raises(SourceDownError, match="another program has it open"):
            load(shop)
        file.write(f"{week(2)},a,cola,1")
    with pytest.raises(SourceDownError, match="stops in the middle of a line"):
        load(shop)

    def finish(*_):
        path.write_text(path.read_text() + f"{week(2)},a,cola,112\n")

    os.utime(path, (1, 1))
    with pytest.raises(InputError, match=r"may have been cut short.*casp load incoming/a\.csv"):
        load(shop)
    path.write_text(path.read_text().removesuffix(f"{week(2)},a,cola,1"))
    with monkeypatch.context() as patch:
        patch.setattr(prepare, "merge_repeats", finish)
        patch.setattr(prepare, "refuse_if_too_bad", lambda *_: None)
        with pytest.raises(SourceDownError, match="changed while it was read"):
            load(shop)
    load(shop)
    assert stored(shop) == [*grid([0, 1]), (week(2), "a", "cola", 112)]


def test_a_source_that_ends_no_last_line_is_vouched_for_once(shop):
    for name, weeks in (("incoming/week-1.csv", [0, 1]), ("incoming/week-2.csv", [2, 3])):
        path = write(shop, name, grid(weeks))
        path.write_text(path.read_text().rstrip())
        if 0 in weeks:
            load(shop, name)
            assert load(shop) == []
    os.utime(path, (1, 1))
    load(shop)
    assert stored(shop) == grid(range(4))


def test_an_earlier_version_that_is_put_back_with_its_old_time_is_read_again(shop):
    right, wrong = grid([0, 1]), [(*key, 10 * units) for *key, units in grid([0, 1])]
    for rows, written in ((right, 1), (wrong, 2), (right, 1)):
        os.utime(write(shop, "incoming/a.csv", rows), (written, written))
        load(shop)
        assert stored(shop) == rows
    assert load(shop) == []


def test_the_configured_stores_file_comes_back_after_the_first_pull_is_undone(shop):
    write(shop, "stores.csv", [("a", "north")], "store,chain")
    shop.settings_file.write_text('[source]\nstores = "stores.csv"\n')
    write(shop, "incoming/a.csv", grid([0, 1]))
    load(shop)
    undo_load(shop)
    assert [loaded.source for loaded in load(shop)] == ["stores.csv"]
