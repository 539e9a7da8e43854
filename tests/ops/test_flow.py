"""What every flow of ours does with passwords and failures."""

from datetime import date
from uuid import uuid4

import pytest
from prefect import get_client, task
from prefect.client.schemas.filters import FlowFilter, LogFilter

from casp.errors import InputError
from tasks.prefect_server.flow import casp_flow
from tasks.prefect_server.internals import send_queued


@pytest.mark.parametrize(
    "value",
    [
        "pg://me:hunter2@db/sales",
        ["a.csv", "pg://db/sales?password=hunter2"],
        {"key": "pg://me:hunter2@db"},
        {"Password": "hunter2"},
    ],
)
def test_a_password_is_refused_before_a_run_is_stored(prefect_server, value):
    @casp_flow(uuid4().hex)
    def job(anything: object):
        pass

    job([date(2026, 1, 5), "pg://me@db:5432/sales", "token=1/sales.parquet"])
    with pytest.raises(InputError, match="password") as refusal:
        job(value)
    assert "hunter2" not in str(refusal.value)
    with get_client(sync_client=True) as client:
        (run,) = client.read_flow_runs(flow_filter=FlowFilter(name={"any_": [job.name]}))
    assert run.parameters == {"anything": ["2026-01-05", "pg://me@db:5432/sales", "token=1/sales.parquet"]}


@pytest.mark.parametrize(("error", "has_traceback"), [(InputError, False), (KeyError, True)])
def test_only_a_bug_logs_its_traceback(prefect_server, error, has_traceback):
    @task
    def step():
        raise error("100% of rows")

    run = casp_flow("failing")(lambda: step())(return_state=True).state_details.flow_run_id
    send_queued(30)
    with get_client(sync_client=True) as client:
        lines = client.read_logs(LogFilter(flow_run_id={"any_": [run]}))
    log = "\n".join(line.message for line in lines)
    assert has_traceback or log.count("100% of rows") == 1
    assert ("Traceback" in log) == has_traceback
