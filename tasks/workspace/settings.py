"""Read a workspace's casp.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casp.errors import InputError
from casp.options import Options, describe_mistakes
from schemas.settings import Settings
from tasks.workspace import Workspace


def read_settings(workspace: Workspace) -> Settings:
    """The defaults if there is no file; otherwise the file, with all of its mistakes reported at once."""
    path = workspace.settings_file
    if not path.exists():
        return Settings()
    values = _parse(path)
    mistakes = []
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        mistakes.append(describe_mistakes(error))
    if isinstance(values.get("forecast"), dict):
        try:
            Options.checked(values["forecast"])
        except InputError as error:
            mistakes += [f"[forecast] {line}" for line in str(error).splitlines()]
    if mistakes:
        raise InputError("\n".join([f"{path.name} has mistakes:", *mistakes]))
    return settings


def _parse(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path.name} is not UTF-8 text, which TOML requires. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = (text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]).strip()
        line = re.sub(r"://.*", "://...", line)  # An address may hold a password.
        raise InputError(
            f"{path.name} is not valid TOML: {error}:\n  {line}\n"
            "Text needs straight quotes, and a path with backslashes needs single quotes."
        ) from None
