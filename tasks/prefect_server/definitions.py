"""The deployments of prefect.yaml, with the schedules that casp.toml asks for."""

from pathlib import Path
from typing import Any

import yaml

from casp.errors import InputError
from schemas.settings import Schedule
from tasks.prefect_server.internals import ever_fires

# The wheel has the file in this package; a checkout has it at the top.
_IN_WHEEL = Path(__file__).with_name("prefect.yaml")
PREFECT_FILE = _IN_WHEEL if _IN_WHEEL.exists() else _IN_WHEEL.parents[2] / "prefect.yaml"


def read_project(settings: Schedule) -> dict[str, Any]:
    project: dict[str, Any] = yaml.safe_load(PREFECT_FILE.read_text(encoding="utf-8"))
    for deployment in project["deployments"]:
        for schedule in deployment.get("schedules", []):
            key = deployment["name"].replace("-", "_")
            cron = getattr(settings, key)
            schedule["cron"] = cron or schedule["cron"]
            schedule["timezone"] = settings.timezone or schedule["timezone"]
            if (cron or settings.timezone) and not ever_fires(**schedule):
                raise InputError(
                    f"casp.toml has mistakes:\nschedule.{key}: Prefect finds no time for {schedule['cron']!r} in "
                    f'{schedule["timezone"]}; a cron such as "0 6 * * MON" is minute, hour, day, month, weekday.'
                )
    return project
