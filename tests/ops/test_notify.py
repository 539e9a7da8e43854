from uuid import uuid4

import pytest
from prefect import flow
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.states import Completed

from casp.errors import InputError
from tasks.prefect_server.notify import HOOKS
from tests.ops.support import webhook


@flow(name="job", **HOOKS)
def job(workspace: str, outcome: str):
    if outcome == "fails":
        raise InputError("The feed is stale.")
    return Completed(name="Degraded", message="Fallback for cola.") if outcome == "degraded" else None


def use_block(folder, url):
    name = f"team-{uuid4().hex}"
    CustomWebhookNotificationBlock(name=name, url=url, json_data={"title": "{{subject}}", "text": "{{body}}"}).save(
        name
    )
    (folder / "casp.toml").write_text(f'[notify]\nblock = "{name}"')


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("fine", []),
        ("fails", [["casp job: Failed", "The feed is stale."]]),
        ("degraded", [["casp job: Degraded", "Fallback for cola."]]),
    ],
)
def test_one_message_for_each_bad_run(prefect_server, tmp_path, outcome, expected):
    with webhook() as (url, received):
        use_block(tmp_path, url)
        state = job(str(tmp_path), outcome, return_state=True)
    assert [message["text"].splitlines()[:2] for message in received] == expected
    assert all(str(state.state_details.flow_run_id) in message["text"] for message in received)


def test_a_dead_webhook_is_reported_without_its_address(prefect_server, tmp_path, capsys):
    with webhook() as (url, _):
        use_block(tmp_path, url)
    assert job(str(tmp_path), "degraded", return_state=True).name == "Degraded"
    errors = capsys.readouterr().err
    assert "Nobody was notified" in errors
    assert url not in errors


def test_a_missing_block_is_reported(prefect_server, tmp_path, capsys):
    (tmp_path / "casp.toml").write_text('[notify]\nblock = "slack-webhook/absent"')
    job(str(tmp_path), "fails", return_state=True)
    assert "no notification block named 'slack-webhook/absent'" in capsys.readouterr().err
