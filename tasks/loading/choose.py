"""Which files a load reads: those that it names, or else those of the configured sources that are new."""

import glob
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote

import psutil

from casp.errors import InputError
from schemas.source_settings import SourceSettings
from tasks.loading.held import FileVersion, Held, family
from tasks.loading.request import LoadRequest
from tasks.sources import files
from tasks.sources.layout import Stated
from tasks.sources.problems import SourceDownError, some
from tasks.terminal.console import say
from tasks.workspace import Workspace

SETTLED_AFTER_SECONDS = 300
_LINES_OF_TEXT = (".csv", ".tsv", ".txt")


@dataclass
class Chosen:
    sales: list[Path]
    stores: Path | None
    products: Path | None
    joined: dict[Path, str | None]  # with the column that a wide file's figures are
    pulled: dict[Path, FileVersion] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    unended: set[str] = field(default_factory=set)  # families of pulled files that are whole without a last line end


def choose_files(root: Path, request: LoadRequest, settings: SourceSettings, held: Held) -> Chosen:
    named = settings if request.is_pull else request
    stores, products = (_one_file(name, root) for name in (named.stores, named.products))
    joined = _joined_files(named.join, root, may_be_missing=request.is_pull)
    others = [path for path in (stores, products, *joined) if path]
    if not request.is_pull:
        sales = [path for path in files.find_files(request.sales, root) if path not in others]
        # To name a file that a pull would take for cut short is to vouch for it.
        unended = [path for path in sales if _stops_within_a_line(path)]
        pullable = set(_pullable(settings, root)) if unended else set()
        vouched = {path: version_of(path, root) for path in unended if path in pullable}
        return Chosen(sales, stores, products, joined, vouched, [], {family(file.source) for file in vouched.values()})

    found = _pullable(settings, root)
    notes = _about_other_files(root, settings.folder, [*found, *others])
    if not (found or others or held.layout.grain or settings.database or settings.query):
        raise InputError(
            f"There is nothing to load. Name a file, as in casp load sales.csv, put files in {settings.folder}/, "
            f"or describe a source in casp.toml. {' '.join(notes)}".strip()
        )
    versions = {path: version_of(path, root) for path in [*found, *others]}
    earlier = _earlier_versions(versions.values(), held)
    undone = {path: at for path, new in versions.items() if (old := earlier[new]) and (at := held.pulled_files[old])}
    # Copying or moving a file into place sets the time of its last change, even where its time of writing is kept.
    dropped_again = {
        path for path, at in undone.items() if earlier[versions[path]] == versions[path] and _since(path, at)
    }
    # A master that went with an undone command is wanted again, unless an earlier one has taken its place.
    dropped_again |= {
        path for kind, path in (("store", stores), ("product", products)) if path and not held.listed_ids[kind]
    }
    fresh = {path: version for path, version in versions.items() if earlier[version] is None or path in dropped_again}
    if left := [versions[path].source for path in undone if path not in fresh]:
        notes.append(f"Passed over, since their loads were undone: {some(left)}. Drop or name a file to load it again.")
    _refuse_unfinished(fresh)

    def due(master: Path | None) -> Path | None:
        """With new options a master is read again, since they may name other columns of it."""
        return master if master in fresh or request.stated != Stated() else None

    sales = [path for path in fresh if path not in others]
    _refuse_cut({path: fresh[path].source for path in sales}, held.layout.unended)
    joined = {path: values for path, values in joined.items() if path in fresh}
    return Chosen(sales, due(stores), due(products), joined, fresh, notes)


def offer_drop_folder(workspace: Workspace, settings: SourceSettings) -> None:
    folder = workspace.root / Path(settings.folder).expanduser()
    if folder.parent == workspace.root and not (folder.exists() or glob.has_magic(settings.folder)):
        folder.mkdir()
        say(f"Put later sales in {settings.folder}/, where `casp load` and the weekly job will find them.")


def version_of(path: Path, root: Path) -> FileVersion:
    return FileVersion(files.shown_name(path, root), *files.version(path))


def refuse_changed(pulled: dict[Path, FileVersion], root: Path) -> None:
    for path, version in pulled.items():
        if not path.exists() or version_of(path, root) != version:
            raise SourceDownError(f"{version.source} changed while it was read, so it is still being written.")


def _pullable(settings: SourceSettings, root: Path) -> list[Path]:
    return [path for pattern in (settings.folder, *settings.files) for path in files.matching(pattern, root)]


def _one_file(name: str | None, root: Path) -> Path | None:
    path = root / Path(name).expanduser() if name else None
    if path and not path.exists():
        raise InputError(f"No file found at {name}.")
    return path


def _joined_files(texts: Iterable[str], root: Path, *, may_be_missing: bool) -> dict[Path, str | None]:
    found: dict[Path, str | None] = {}
    for text in texts:
        values, _, pattern = text.partition("=") if "=" in text and not files.matching(text, root) else ("", "", text)
        paths = files.matching(pattern, root) if may_be_missing else files.find_files([pattern], root)
        found |= dict.fromkeys(paths, values.strip() or None)
    return found


def _earlier_versions(versions: Iterable[FileVersion], held: Held) -> dict[FileVersion, FileVersion | None]:
    """The pulled file that each one is: itself, or one of its size and time that is no longer where it was."""
    present = dict.fromkeys(versions)
    names = {version.source for version in present}
    moved = {old[1:]: old for old in held.pulled_files if old.source not in names}
    return {version: version if version in held.pulled_files else moved.get(version[1:]) for version in present}


def _since(path: Path, time_ns: int) -> bool:
    return path.stat().st_ctime_ns > time_ns


def _about_other_files(root: Path, folder: str, known: list[Path]) -> list[str]:
    drop, read = root / Path(folder).expanduser(), set(known)
    others = [
        files.shown_name(path, root)
        for path in sorted(drop.rglob("*"))
        if read.isdisjoint([path, *path.parents]) and path.is_file()
    ]
    return [f"Passed over, as hidden or not of a kind that casp reads: {some(others)}."] if others else []


def _refuse_unfinished(fresh: dict[Path, FileVersion]) -> None:
    """A text file that is cut short still reads, with 112 as 1. Other kinds show their damage."""
    since = time.time_ns() - SETTLED_AFTER_SECONDS * 10**9
    recent = {path.resolve(): version for path, version in fresh.items() if version.modified_ns > since}
    writing = _open_for_writing() if recent else set()
    for path, version in recent.items():
        if path in writing:
            raise SourceDownError(f"{version.source} is still being written: another program has it open.")
        if _stops_within_a_line(path):
            raise SourceDownError(
                f"{version.source} may still be being written: it has just changed, and stops in the middle of a line. "
                f"If it is whole, name it: casp load {quote(version.source)}"
            )


def _refuse_cut(names: dict[Path, str], unended: list[str]) -> None:
    """A transfer that broke off leaves a file that no longer changes."""
    for path, name in names.items():
        if family(name) not in unended and _stops_within_a_line(path):
            raise InputError(
                f"{name} stops in the middle of a line, so it may have been cut short. Send it again or, if it is "
                f"whole, name it: casp load {quote(name)}. That is remembered for this source. Nothing was loaded."
            )


def _stops_within_a_line(path: Path) -> bool:
    if path.suffix.lower() not in _LINES_OF_TEXT or not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        end = file.read()
    return bool(end) and not end.rstrip(b"\0\x1a").endswith((b"\n", b"\r"))


def _open_for_writing() -> set[Path]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            found |= {Path(file.path) for file in process.open_files() if getattr(file, "mode", "r") != "r"}
    return found
