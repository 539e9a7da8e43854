"""Runs and tasks whose processes have gone."""

from uuid import uuid4

import pytest
from prefect import flow
from prefect.states import Cancelling, Pending, Running

from tasks.prefect_server import recovery


@pytest.mark.parametrize(
    ("states", "ending", "alarms"),
    [
        ([Pending], "Scheduled", 0),
        ([Pending, Running], "Crashed", 1),
        ([Pending, Running, Cancelling], "Cancelled", 0),
        ([Pending, Running, Cancelling, Running], "Crashed", 1),
    ],
)
def test_a_run_that_the_service_left_behind(client, tmp_path, capsys, states, ending, alarms):
    deployment = client.create_deployment(client.create_flow_from_name("left"), uuid4().hex)
    run = client.create_flow_run_from_deployment(deployment, parameters={"workspace": str(tmp_path)})
    for state in states:
        client.set_flow_run_state(run.id, state(), force=True)
    recovery.recover(client, [client.read_deployment(deployment)])
    assert client.read_flow_run(run.id).state_name == ending
    assert capsys.readouterr().err.count("casp left: Crashed") == alarms


def test_a_killed_commands_run_and_its_task_are_closed_but_a_live_runs_task_is_not(client, monkeypatch):
    def run_with_task():
        run = client.create_flow_run(flow(lambda: None, name="command"), state=Running())
        task = {"flow_run_id": str(run.id), "task_key": "step", "dynamic_key": "0", "state": {"type": "RUNNING"}}
        return client.request("POST", "/task_runs/", json=task).json()["id"]

    monkeypatch.setattr(recovery, "TIME_TO_SETTLE", 0 * recovery.TIME_TO_SETTLE)
    killed = run_with_task()
    recovery.close_commands(client)
    live = run_with_task()
    recovery.close_tasks(client)
    assert [client.read_task_run(task).state_name for task in (killed, live)] == ["Crashed", "Running"]
