import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

from casp.paper.prediction import predict
from casp.paper.spikes import fit_spikes
from casp.reproduce import EXPERIMENTS, excess_risks
from casp.reproduce.simulation import RULES, World
from flows.cli import app


@pytest.mark.parametrize("experiment", [EXPERIMENTS[0], EXPERIMENTS[2], EXPERIMENTS[5]], ids=lambda case: case.name)
def test_closed_form_risk_matches_simulated_losses(experiment):
    rng = np.random.default_rng(0)
    world = World(experiment, rng)
    spikes, a, costs = fit_spikes(world.side_information(30, rng)), world.aggregation, world.costs
    theta = world.truth.apply(lambda x: np.sqrt(experiment.tau * x**experiment.beta), rng.normal(size=(5000, 200)))
    x, y = (theta + world.side_information(5000, rng) for _ in range(2))
    result = predict(spikes, x, eta=0, tau=experiment.tau, beta=experiment.beta, aggregation=a)
    outcome = y if a is None else y @ a.T
    if experiment.loss == "check":
        short = outcome - result.quantile(costs)
        losses = np.maximum(costs * short, (costs - 1) * short)
    else:
        exponent = costs * (result.linex(costs) - outcome)
        losses = np.exp(exponent) - exponent - 1
    assert world.risk(spikes) == pytest.approx(losses.mean(), rel=0.04)


@pytest.mark.parametrize(("weeks", "casp", "naive"), [(15, 0.95, 1.43), (30, 0.96, 1.24), (50, 0.97, 1.17)])
def test_casp_beats_step_one_which_beats_the_naive_rule(weeks, casp, naive):
    """The expected ratios come from an independent simulation of 200 repetitions."""
    ratios = excess_risks(EXPERIMENTS[0], weeks, 40, 0, ["casp", "naive-factor"])["ratio"]
    assert ratios[0] == pytest.approx(casp, abs=0.025)
    assert ratios[1] == pytest.approx(naive, rel=0.1)


def test_command_writes_seeded_tables_and_plots(tmp_path, monkeypatch):
    monkeypatch.setattr("tasks.terminal.reproduce.SIDE_WEEKS", (15, 20))
    result = CliRunner().invoke(app, ["reproduce", "--repetitions", "1", "--seed", "3", "--out", tmp_path / "new"])
    assert result.exit_code == 0
    assert "naive-factor" in result.output
    risks = pl.read_csv(tmp_path / "new/excess_risk.csv")
    assert len(risks) == 6 * 2 * len(RULES)
    assert risks["excess_risk"].min() > 0
    again = excess_risks(EXPERIMENTS[3], 20, 1, 3)
    assert_frame_equal(risks.filter(experiment="2b", m=20).select("method", "ratio"), again.select("method", "ratio"))
    curves = pl.read_csv(tmp_path / "new/kl_risk.csv")
    assert curves.filter(p=20, v=1, signal=80, density="k = p - 2")["risk"].item() == pytest.approx(6.064935)
    assert all(
        (tmp_path / f"new/{name}.png").read_bytes().startswith(b"\x89PNG") for name in ("excess_risk", "kl_risk")
    )
