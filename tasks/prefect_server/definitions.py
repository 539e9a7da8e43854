"""The deployments of prefect.yaml, with the schedules that casp.toml asks for."""

from pathlib import Path
from typing import Any

import yaml

from schemas.settings import Schedule

PREFECT_FILE = Path(__file__).resolve().parents[2] / "prefect.yaml"


def read_project(settings: Schedule) -> dict[str, Any]:
    project: dict[str, Any] = yaml.safe_load(PREFECT_FILE.read_text(encoding="utf-8"))
    crons = {"weekly": settings.weekly, "monthly-backtest": settings.monthly_backtest}
    for deployment in project["deployments"]:
        for schedule in deployment.get("schedules", []):
            schedule["cron"] = crons.get(deployment["name"]) or schedule["cron"]
            schedule["timezone"] = settings.timezone or schedule["timezone"]
    return project
