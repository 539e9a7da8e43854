import pytest

from casp.errors import InputError
from casp.options import Options
from flows.cli.run_options import MODEL_OPTIONS
from tasks.runs.request import check_request


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "casp.duckdb").touch()
    (tmp_path / "plan.csv").touch()
    (tmp_path / "folder.csv").mkdir()

    def check(toml="", *, options=None, inputs=None, outputs=None, **others):
        (tmp_path / "casp.toml").write_text(toml)
        return check_request(str(tmp_path), options=options or {}, inputs=inputs or {}, outputs=outputs or {}, **others)

    return check


def test_every_model_option_but_the_overrides_has_a_flag():
    assert set(MODEL_OPTIONS) == set(Options.model_fields) - {
        "overrides",
        "known_drivers",
    }  # The backtest alone has the last.


def test_the_command_overrides_the_file_and_the_file_fills_the_rest(ask):
    toml = "[forecast]\nhorizon = 4\nlag = 2\nwindow = 52\nknown_drivers = true"
    options = ask(toml, options={"horizon": 2, "lag": 0, "window": None, "known_drivers": False}).options
    assert (options.horizon, options.lag, options.window, options.known_drivers) == (2, 0, 52, False)


def test_an_objective_on_the_command_replaces_the_files_objective(ask):
    toml = "[forecast]\nservice_level = 0.99"
    assert ask(toml).options.probability == 0.99
    assert ask(toml, options={"shortage_cost": 4, "holding_cost": 1}).options.probability == 0.8


def test_a_backtest_compares_four_methods_unless_it_is_told_others(ask):
    assert ask().options.methods == ("casp",)
    assert ask(backtest_weeks=4).options.methods == ("casp", "casp-step1", "naive-factor", "unshrunk")
    assert ask(backtest_weeks=4, options={"methods": ["poet", "poet"]}).options.methods == ("poet",)


def test_input_files_come_from_the_command_or_else_the_settings(ask, tmp_path):
    (tmp_path / "other.csv").touch()
    toml = '[inputs]\nplan = "plan.csv"'
    assert ask(toml, inputs={"plan": None}).inputs == {"plan": tmp_path / "plan.csv"}
    assert ask(toml, inputs={"plan": "other.csv"}).inputs == {"plan": tmp_path / "other.csv"}


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"options": {"quantiles": [95]}}, "quantiles = 95"),
        ({"options": {"horizon": 14}}, "horizon = 14"),
        ({"options": {"methods": ["arima"]}}, "seasonal-naive"),
        ({"options": {"shortage_cost": 4}}, "both shortage_cost and holding_cost"),
        ({"toml": "[forecast]\nhorizn = 2"}, "(?s)casp.toml.*horizn"),
        ({"toml": '[inputs]\nplan = "gone.csv"', "inputs": {"plan": None}}, "'gone.csv', which casp.toml names"),
        ({"backtest_weeks": 0}, "1 to 520 weeks"),
        ({"outputs": {"forecasts": "out.txt"}}, r"end its name in \.csv"),
        ({"outputs": {"forecasts": ""}}, r"end its name in \.csv"),
        ({"outputs": {"forecasts": "folder.csv"}}, "it is a folder"),
        ({"outputs": {"forecasts": "plan.csv/out.csv"}}, "Not a directory"),
        ({"outputs": {"forecasts": "x" * 300 + ".csv"}}, "too long"),
        ({"outputs": {"forecasts": "published/orders.parquet"}}, "published folder"),
        ({"outputs": {"forecasts": "./plan.csv"}, "inputs": {"plan": "plan.csv"}}, "already uses that file"),
        ({"outputs": {"forecasts": "a.csv", "orders": "a.csv"}}, "already uses that file"),
    ],
)
def test_mistakes_are_refused_by_name(ask, mistake, message):
    with pytest.raises(InputError, match=message):
        ask(**mistake)


def test_a_folder_without_sales_is_refused_and_left_empty(tmp_path):
    with pytest.raises(InputError, match="casp load"):
        check_request(str(tmp_path), options={}, inputs={}, outputs={"forecasts": "new/out.csv"})
    assert not list(tmp_path.iterdir())
