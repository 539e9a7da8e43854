"""Read a workspace's casp.toml."""

import re
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from casp.errors import InputError
from casp.options import Options
from schemas.settings import Settings
from tasks.workspace import Workspace

PASSWORD_ADVICE = (
    ". Keep the database's password out of this file: put it in the environment variable that password_env names, "
    "or in the Prefect Secret block that password_secret names, both under [source]."
)
_PLAIN_SETTINGS = ("forecast.", "schedule.", "keep_runs")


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
        mistakes += _describe(error)
    if isinstance(values.get("forecast"), dict):
        try:
            Options.model_validate(values["forecast"])
        except ValidationError as error:
            mistakes += _describe(error, "forecast")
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
        # The line is not repeated: it may hold a password.
        raise InputError(
            f"{path.name} is not valid TOML: {error}{_key_of_line(text, error)}.\n"
            "Text needs straight quotes, and a path with backslashes needs single quotes."
        ) from None


def _key_of_line(text: str, error: tomllib.TOMLDecodeError) -> str:
    number = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
    key = re.match(r"\s*([\w.-]+)\s*=", line)
    return f", in the value of {key[1]}" if key else ""


def _describe(error: ValidationError, *table: str) -> list[str]:
    """Messages reach logs and notifications, so they repeat no value that could be a password or an address."""
    lines = []
    for mistake in error.errors():
        name = ".".join(part for part in (*table, *mistake["loc"]) if isinstance(part, str))
        value, reason = mistake["input"], mistake["msg"].removeprefix("Value error, ")
        if mistake["type"] == "extra_forbidden":
            lines.append(f"{name}: no such setting" + PASSWORD_ADVICE * bool(re.search("(?i)passw|pwd", name)))
        elif isinstance(value, dict) or not name.startswith(_PLAIN_SETTINGS):
            lines.append(f"{name}: {reason}")
        else:
            lines.append(f"{name} = {value!r}: {reason}")
    return lines
