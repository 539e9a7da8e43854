"""What a user asked of a run, merged with casp.toml and checked before any slow work. Light to import."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from casp.errors import InputError
from casp.inputs.files import RunKind, files_of
from casp.options import Objective, Options
from schemas.settings import Settings
from tasks.runs.kinds import OUTPUTS, SHORT_NAMES
from tasks.workspace import Workspace
from tasks.workspace.outputs import check_output
from tasks.workspace.settings import read_settings

BACKTEST_METHODS = ("casp", "casp-step1", "naive-factor", "poet", "unshrunk", "moving-average", "seasonal-naive")
MAX_BACKTEST_WEEKS = 520


@dataclass(frozen=True)
class RunRequest:
    workspace: Workspace
    kind: RunKind
    settings: Settings
    options: Options
    names_methods: bool  # Otherwise the run may leave out one that is too slow for its size.
    as_of: date | None
    backtest_weeks: int | None
    inputs: dict[str, Path]
    columns: tuple[str, ...]  # Each as in on_hand=Stock.
    outputs: dict[str, Path]  # By table.
    publish: bool | None  # None leaves it to the rule.
    by_weekly_job: bool
    started: datetime = field(default_factory=lambda: datetime.now(UTC).replace(tzinfo=None), compare=False)


def check_request(
    workspace: str,
    kind: RunKind,
    fields: Mapping[str, Any],
    options: Mapping[str, Any] | None = None,
    *,
    as_of: date | None = None,
    backtest_weeks: int | None = None,
    publish: bool | None = None,
    by_weekly_job: bool = False,
) -> RunRequest:
    """`fields` are files and options; one that is absent or empty is left to casp.toml. Paths start at `workspace`."""
    folder = Workspace(Path(workspace).expanduser().resolve())
    settings = read_settings(folder)
    if backtest_weeks is not None and not 1 <= backtest_weeks <= MAX_BACKTEST_WEEKS:
        raise InputError(f"A backtest covers 1 to {MAX_BACKTEST_WEEKS} weeks, not {backtest_weeks}.")
    given = {name: value for name, value in (*fields.items(), *(options or {}).items()) if value not in (None, [], ())}
    inputs = {name: given.pop(SHORT_NAMES.get(name, name), None) for name in files_of(kind)}
    outputs = {output.table: given.pop(name) for name, output in OUTPUTS[kind].items() if name in given}
    columns = (*settings.inputs.columns, *given.pop("columns", ()))  # type: ignore[attr-defined]
    defaults = {"methods": BACKTEST_METHODS} if kind == "backtest" else {}
    merged = _merge_options(defaults | settings.forecast, given)
    sources = _find_inputs(folder, settings, inputs)
    targets = {table: check_output(folder, name) for table, name in outputs.items()}
    for table, path in targets.items():
        if path in sources.values() or list(targets.values()).count(path) > 1:
            what = table.replace("_", " ")
            raise InputError(f"The {what} cannot be written to {path.name}: this run already uses that file.")
    if not folder.warehouse.exists():
        raise InputError(f"No sales have been loaded in {folder.root}. Run `casp load FILE` first, or try `casp demo`.")
    names_methods = "methods" in settings.forecast | given
    return RunRequest(
        folder,
        kind,
        settings,
        merged,
        names_methods,
        as_of,
        backtest_weeks,
        sources,
        columns,
        targets,
        publish,
        by_weekly_job,
    )


def _merge_options(configured: Mapping[str, Any], given: Mapping[str, Any]) -> Options:
    if given.keys() & Objective.model_fields.keys():
        configured = {name: value for name, value in configured.items() if name not in Objective.model_fields}
    try:
        options = Options.checked({**configured, **given})
    except InputError as error:
        where = " (from the command or from [forecast] in casp.toml)" if configured.keys() - {"methods"} else ""
        raise InputError(f"These options{where} cannot be used:\n{error}") from None
    once = {"methods": tuple(dict.fromkeys(options.methods)), "quantiles": tuple(sorted(set(options.quantiles)))}
    return options.model_copy(update=once)


def _find_inputs(workspace: Workspace, settings: Settings, asked: Mapping[str, str | None]) -> dict[str, Path]:
    paths = {}
    for kind, given in asked.items():
        name = given if given is not None else getattr(settings.inputs, kind, None)
        if name is None:
            continue
        if "://" in name:  # Not repeated, as an address may hold a password.
            raise InputError(f"The {kind.replace('_', ' ')} must be a file on this machine, not an address.")
        paths[kind] = Path(os.path.normpath(workspace.root / Path(name).expanduser()))
        if not paths[kind].exists() or paths[kind].is_dir():
            source = "" if given is not None else ", which casp.toml names,"
            raise InputError(f"The {kind.replace('_', ' ')} file {name!r}{source} is not a file that exists.")
    return paths
