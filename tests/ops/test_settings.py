import re
import traceback
from pathlib import Path

import pytest

from casp.errors import InputError
from tasks.workspace import Workspace
from tasks.workspace.settings import read_settings

CLEAN = 'keep_runs = 5\n\n[schedule]\nweekly = "30 5 * * TUE"\ntimezone = "Europe/Zurich"  # Zürich\n'


def read(folder, content):
    (folder / "casp.toml").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_settings(Workspace(folder))


def test_no_file_means_the_defaults(tmp_path):
    settings = read_settings(Workspace(tmp_path))
    assert (settings.forecast, settings.keep_runs, settings.notify.block) == ({}, None, "casp")


@pytest.mark.parametrize("text", [CLEAN, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r")])
def test_files_as_editors_save_them(tmp_path, text):
    settings = read(tmp_path, text)
    assert (settings.keep_runs, settings.schedule.weekly) == (5, "30 5 * * TUE")
    assert settings.schedule.timezone == "Europe/Zurich"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("[schedule]\ntimezone = Europe/Zurich", "line 2.*value of timezone"),
        ('[inputs]\nplan = "C:\\plans\\next.csv"', "single quotes"),
        ('[schedule]\ntimezone = "Zurich"', "schedule.timezone = 'Zurich': not a time zone"),
        ('[schedule]\nweekly = "0 6 * MON"', "schedule.weekly .*hour"),
        ("[shedule]", "shedule.*no such setting"),
        ("[forecast]\nservice_level = 95", "forecast.service_level = 95"),
        ("[forecast]\nkeep_runs = 5", "forecast.keep_runs: no such setting"),
        ("keep_runs = true", "keep_runs = True"),
        ('keep_runs = 0\n[notify]\nblok = "a"\n[forecast]\nhorizon = 14', "(?s)notify.blok.*keep_runs.*horizon"),
    ],
)
def test_mistakes_are_named(tmp_path, content, expected):
    with pytest.raises(InputError, match=expected) as caught:
        read(tmp_path, content)
    assert "casp.toml" in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        'password = "hunter2"',
        "[source]\npassword = hunter2",
        "[source]\npassword: hunter2",
        '[source]\npassword = "hunter2',
        '[forecast]\nPassword = "hunter2"',
        '[sorce]\npassword = "hunter2"',
        '[[source]]\npassword = "hunter2"',
        'source = "postgresql://pat:hunter2@db/sales"',
        '[source]\ndatabase = ["postgresql://pat:hunter2@db/sales"]',
        '[source]\ndatbase = "postgresql://pat:hunter2@db/sales"',
    ],
)
def test_no_message_repeats_a_password(tmp_path, content):
    with pytest.raises(InputError) as caught:
        read(tmp_path, content)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_the_manuals_examples_are_valid(tmp_path):
    pages = [Path(__file__).parents[2] / "docs" / name for name in ("settings.md", "scheduling.md")]
    examples = [text for page in pages for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
    assert examples
    for example in examples:
        assert read(tmp_path, example).model_fields_set
