"""What a user asked of a run, merged with casp.toml and checked before any slow work. Light to import."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from casp.errors import InputError
from casp.options import Method, Objective, Options
from schemas.settings import Settings
from tasks.sources import Kind
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings

__all__ = ["Method", "Request", "check_output", "check_request"]

ENDINGS = (".csv", ".parquet", ".xlsx")
BACKTEST_METHODS = ("casp", "casp-step1", "naive-factor", "unshrunk")
MAX_BACKTEST_WEEKS = 520
MAX_NAME_BYTES = 225  # File systems allow 255, and the temporary name is longer.


@dataclass(frozen=True)
class Request:
    workspace: Workspace
    settings: Settings
    options: Options
    as_of: date | None
    backtest_weeks: int | None
    inputs: dict[Kind, Path]
    outputs: dict[str, Path]  # By table.
    started: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None))


def check_request(
    workspace: str,
    *,
    options: Mapping[str, Any],
    inputs: Mapping[Kind, str | None],
    outputs: Mapping[str, str | None],
    as_of: date | None = None,
    backtest_weeks: int | None = None,
) -> Request:
    """An option or a file that is None is left to casp.toml. Relative paths start at the workspace."""
    folder = Workspace(Path(workspace).expanduser().resolve())
    settings = read_settings(folder)
    if backtest_weeks is not None and not 1 <= backtest_weeks <= MAX_BACKTEST_WEEKS:
        raise InputError(f"A backtest covers 1 to {MAX_BACKTEST_WEEKS} weeks, not {backtest_weeks}.")
    defaults = {"methods": BACKTEST_METHODS} if backtest_weeks else {}
    merged = _merge_options(defaults | settings.forecast, options)
    sources = _find_inputs(folder, settings, inputs)
    targets = {table: check_output(folder, name) for table, name in outputs.items() if name is not None}
    for table, path in targets.items():
        if path in sources.values() or list(targets.values()).count(path) > 1:
            raise InputError(f"The {table} cannot be written to {path.name}: this run already uses that file.")
    if not folder.warehouse.exists():
        raise InputError(f"No sales have been loaded in {folder.root}. Run `casp load FILE` first, or try `casp demo`.")
    return Request(folder, settings, merged, as_of, backtest_weeks, sources, targets)


def check_output(workspace: Workspace, name: str) -> Path:
    """Refuse a file that could not be written once the work is done."""
    path = workspace.root / Path(name).expanduser()
    if path.suffix.lower() not in ENDINGS:
        raise InputError(f"Cannot tell what format to write {name!r} in: end its name in {', '.join(ENDINGS)}.")
    if len(os.fsencode(path.name)) > MAX_NAME_BYTES:
        raise InputError(f"Cannot write {name}: its name is too long.")
    if path.is_dir():
        raise InputError(f"Cannot write {name}: it is a folder.")
    if path.resolve().is_relative_to(workspace.published.resolve()):
        raise InputError(f"Cannot write {name}: casp keeps the published folder for its own files.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {name}: it is read-only.")
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    try:
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {name}, as no file can be made in {folder}: {error.strerror}.") from None
    return Path(os.path.normpath(path))


def _merge_options(configured: Mapping[str, Any], asked: Mapping[str, Any]) -> Options:
    given = {name: value for name, value in asked.items() if value not in (None, [], ())}
    if given.keys() & Objective.model_fields.keys():
        configured = {name: value for name, value in configured.items() if name not in Objective.model_fields}
    try:
        options = Options.checked({**configured, **given})
    except InputError as error:
        where = " (from the command or from [forecast] in casp.toml)" if configured.keys() - {"methods"} else ""
        raise InputError(f"These options{where} cannot be used:\n{error}") from None
    once = {"methods": tuple(dict.fromkeys(options.methods)), "quantiles": tuple(sorted(set(options.quantiles)))}
    return options.model_copy(update=once)


def _find_inputs(workspace: Workspace, settings: Settings, asked: Mapping[Kind, str | None]) -> dict[Kind, Path]:
    paths = {}
    for kind, given in asked.items():
        name = given if given is not None else getattr(settings.inputs, kind, None)
        if name is None:
            continue
        paths[kind] = Path(os.path.normpath(workspace.root / Path(name).expanduser()))
        if not paths[kind].exists() or paths[kind].is_dir():
            source = "" if given is not None else ", which casp.toml names,"
            raise InputError(f"The {kind.replace('_', ' ')} file {name!r}{source} is not a file that exists.")
    return paths
