"""Where a flow's time went, as Prefect recorded it."""

import re
import time
from collections import defaultdict

# The server records task runs a moment after they end.
_RECORDING_SECONDS = 2
_PAGE = 200


def steps() -> dict[str, float]:
    """Seconds from the first start to the last end of each task of the latest flow run, in order of starting."""
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
    from prefect.client.schemas.objects import TaskRun
    from prefect.client.schemas.sorting import FlowRunSort

    time.sleep(_RECORDING_SECONDS)
    runs: list[TaskRun] = []
    with get_client(sync_client=True) as client:
        (latest,) = client.read_flow_runs(sort=FlowRunSort.START_TIME_DESC, limit=1)
        of_latest = FlowRunFilter(id=FlowRunFilterId(any_=[latest.id]))
        while page := client.read_task_runs(flow_run_filter=of_latest, limit=_PAGE, offset=len(runs)):
            runs += page
    moments: dict[str, list[float]] = defaultdict(list)
    for run in runs:
        task = re.sub(r"-\w+$", "", run.task_key).replace("_", " ")
        moments[task] += [moment.timestamp() for moment in (run.start_time, run.end_time) if moment]
    return {task: max(times) - min(times) for task, times in sorted(moments.items(), key=lambda item: min(item[1]))}
