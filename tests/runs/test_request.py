import polars as pl
import pytest

from casp.errors import InputError
from casp.survey import Survey
from flows.forecast import forecast_flow
from tasks.runs.batching import affordable
from tasks.runs.request import check_request


@pytest.fixture
def ask(tmp_path):
    (tmp_path / "casp.duckdb").touch()
    (tmp_path / "plan.csv").touch()
    (tmp_path / "folder.csv").mkdir()

    def check(toml="", *, options=None, inputs=None, outputs=None, backtest_weeks=None):
        (tmp_path / "casp.toml").write_text(toml)
        kind = "forecast" if backtest_weeks is None else "backtest"
        return check_request(
            str(tmp_path), kind, (inputs or {}) | (outputs or {}), options, backtest_weeks=backtest_weeks
        )

    return check


def test_the_form_has_a_described_field_for_each_file_and_usual_setting():
    form = forecast_flow.parameters.properties
    assert {"plan", "stock", "open_orders", "terms", "adjustments", "order_file", "publish"} <= form.keys()
    assert {"service_level", "shortage_cost", "holding_cost", "lead_time", "country"} <= form.keys()
    assert all(field["description"] for field in form.values())
    assert "poet" in form["methods"]["anyOf"][0]["items"]["enum"]


def test_the_command_overrides_the_file_and_the_file_fills_the_rest(ask):
    toml = "[forecast]\nhorizon = 4\nlag = 2\nwindow = 52\nknown_drivers = true"
    options = ask(toml, options={"horizon": 2, "lag": 0, "window": None, "known_drivers": False}).options
    assert (options.horizon, options.lag, options.window, options.known_drivers) == (2, 0, 52, False)


def test_an_objective_on_the_command_replaces_the_files_objective(ask):
    toml = "[forecast]\nservice_level = 0.99"
    assert ask(toml).options.probability == 0.99
    assert ask(toml, options={"shortage_cost": 4, "holding_cost": 1}).options.probability == 0.8


def test_a_backtest_compares_the_slides_rules_and_the_alternatives_unless_it_is_told_others(ask):
    assert ask().options.methods == ("casp",)
    assert ask(backtest_weeks=4).options.methods[:4] == ("casp", "casp-step1", "naive-factor", "poet")
    assert ask(backtest_weeks=4, options={"methods": ["poet", "poet"]}).options.methods == ("poet",)


@pytest.mark.parametrize(
    ("stores", "products", "named", "runs"),
    [(1200, 4, None, True), (1200, 100, None, False), (3001, 1, None, False), (1200, 100, ["poet"], True)],
)
def test_poet_is_left_out_only_where_it_is_slow_and_nobody_named_it(ask, stores, products, named, runs):
    survey = Survey(pl.DataFrame(), pl.DataFrame({"product": range(products), "stores": stores}))
    assert ("poet" in affordable(ask(backtest_weeks=26, options={"methods": named}), survey).methods) == runs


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
        ({"inputs": {"plan": "postgresql://pat:hunter2@db/plans"}}, "^The plan must be a file .* not an address.$"),
        ({"outputs": {"out": "postgresql://pat:hunter2@db/out.csv"}}, "^Results are .* not to an address.$"),
        ({"backtest_weeks": 0}, "1 to 520 weeks"),
        ({"outputs": {"out": "out.txt"}}, r"end its name in \.csv"),
        ({"outputs": {"out": ""}}, r"end its name in \.csv"),
        ({"outputs": {"out": "folder.csv"}}, "it is a folder"),
        ({"outputs": {"out": "plan.csv/out.csv"}}, "Not a directory"),
        ({"outputs": {"out": "x" * 300 + ".csv"}}, "too long"),
        ({"outputs": {"out": "published/orders.parquet"}}, "published folder"),
        ({"outputs": {"out": "./plan.csv"}, "inputs": {"plan": "plan.csv"}}, "already uses that file"),
        ({"outputs": {"out": "a.csv", "orders": "a.csv"}}, "already uses that file"),
    ],
)
def test_mistakes_are_refused_by_name(ask, mistake, message):
    with pytest.raises(InputError, match=message):
        ask(**mistake)


def test_a_folder_without_sales_is_refused_and_left_empty(tmp_path):
    with pytest.raises(InputError, match="casp load"):
        check_request(str(tmp_path), "forecast", {"out": "new/out.csv"})
    assert not list(tmp_path.iterdir())
