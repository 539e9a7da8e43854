from uuid import uuid4

import pytest
from prefect import get_client
from prefect.blocks.notifications import CustomWebhookNotificationBlock, SlackWebhook
from prefect.runtime import flow_run
from prefect.states import Cancelling, Completed

from casp.errors import InputError
from schemas.settings import Notify
from tasks.prefect_server.flow import casp_flow
from tasks.prefect_server.notify import send
from tests.ops.support import webhook


@casp_flow("job")
def job(workspace: str, outcome: str):
    if outcome == "cancelled":
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(flow_run.id, Cancelling())
    if outcome in ("fails", "cancelled"):
        raise InputError("The feed is stale.")
    return Completed(name="Degraded", message="Fallback for cola.") if outcome == "degraded" else None


def saved(block):
    name = f"team-{uuid4().hex}"
    block.save(name)
    return Notify(block=name)


def use_block(folder, url):
    settings = saved(CustomWebhookNotificationBlock(name="team", url=url))
    (folder / "casp.toml").write_text(f'[notify]\nblock = "{settings.block}"')


@pytest.mark.parametrize(
    ("outcome", "expected"),
    [
        ("fine", []),
        ("cancelled", []),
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


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({}, {"text": 'Title\nA "quoted" line'}),
        ({"json_data": {"title": "{{subject}}"}}, {"title": "Title"}),
        ({"form_data": '{"content": "{{body}}"}'}, {"content": 'Title\nA "quoted" line'}),
    ],
)
def test_a_custom_webhook_gets_valid_json(prefect_server, data, expected):
    with webhook() as (url, received):
        send(saved(CustomWebhookNotificationBlock(name="team", url=url, **data)), "Title", 'A "quoted" line')
    assert received == [expected]


@pytest.mark.parametrize(
    "block",
    [
        lambda url: CustomWebhookNotificationBlock(name="team", url=url),
        # Apprise, which Slack's and Teams' blocks both send through, posts a json:// address to that host.
        lambda url: SlackWebhook(url=url.replace("http", "json")),
    ],
)
def test_a_refusal_is_an_error_with_its_status(prefect_server, block):
    with webhook(status=403) as (url, received), pytest.raises(InputError, match=r"failed \(HTTP 403\)\.$"):
        send(saved(block(url)), "Title", "Text")
    assert len(received) == 1
