"""The manual against the program: its links, commands, settings and examples."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from casp.options import Options
from flows.cli import app
from schemas.settings import Settings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text_of(page), re.MULTILINE | re.DOTALL)
    return [code for name, code in found if name == language]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)# ]*)#?([^) ]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@each_page
def test_every_command_has_the_options_that_are_shown(page):
    commands = get_command(app).commands
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines() + re.findall("`(casp [^`]+)`", text_of(page))
    for line in lines:
        if shown := re.match(r" *(?:uv run )?casp ([a-z].*)", line):
            name, *words = shlex.split(shown[1], comments=True)
            known = {flag for option in commands[name].params for flag in (*option.opts, *option.secondary_opts)}
            assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, line


@each_page
def test_every_example_of_settings_is_valid(page):
    for example in blocks(page, "toml"):
        Options.checked(Settings.model_validate(tomllib.loads(example)).forecast)


def test_every_setting_is_described():
    tables = {name: field.annotation for name, field in Settings.model_fields.items()} | {"forecast": Options}
    keys = {key for name, table in tables.items() for key in getattr(table, "model_fields", [name])}
    first_cells = re.findall(r"^\| (`.*?) \|", text_of(ROOT / "docs/settings.md"), re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == keys
