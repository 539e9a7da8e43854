"""Whether a finished run takes the place of the published one."""

from collections.abc import Sequence

from tasks.warehouse.runs import Run, current_run


def reason_to_withhold(run: Run, runs: Sequence[Run], *, asked: bool | None, live_feed_is_whole: bool) -> str | None:
    """Why `run` stays a trial, or None if it is to be published. `runs` are those stored before it.

    `asked` is the user's own choice, if they made one. `live_feed_is_whole` is about the published run's last week.
    """
    if asked is not None:
        return None if asked else "that was asked for"
    if run.kind == "forecast" and not run.by_weekly_job and any(other.is_weekly_publication for other in runs):
        return "the weekly job publishes in this workspace"
    live = current_run(runs, run.kind)
    if live is None or live.is_outdated:
        return None
    if run.by_weekly_job and not live.by_weekly_job and (live.origin == run.origin or not live_feed_is_whole):
        # A stray row dated ahead makes a run by hand look newer than it is.
        return None
    if (run.origin, run.created_at) < (live.origin, live.created_at):
        return f"the published {run.kind} is newer than this one"
    return None
