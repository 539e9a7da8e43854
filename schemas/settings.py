"""The shape of casp.toml."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator

from casp.inputs.files import FILES
from schemas.source_settings import SourceSettings
from schemas.time_zone import TimeZone


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


# Files that every run reads unless it is given others. Paths are relative to the workspace.
_FILES: dict[str, Any] = {name: (str | None, None) for name, file in FILES.items() if file.runs}
Inputs = create_model("Inputs", __base__=Table, columns=(tuple[str, ...], ()), **_FILES)


class Schedule(Table):
    """What `casp serve` changes in the schedules of prefect.yaml."""

    weekly: str | None = None
    monthly_backtest: str | None = None
    timezone: TimeZone | None = None

    @field_validator("weekly", "monthly_backtest")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        if len(cron.split()) != 5:
            raise ValueError('not five fields; a cron such as "0 6 * * MON" is minute, hour, day, month, weekday')
        return cron


class Notify(Table):
    """Where failed and degraded runs are reported."""

    block: str = "casp"


class Settings(Table):
    forecast: dict[str, Any] = {}
    inputs: Inputs = Inputs()
    source: SourceSettings = SourceSettings()
    schedule: Schedule = Schedule()
    notify: Notify = Notify()
    dask_address: str | None = None
    keep_runs: int | None = Field(default=None, ge=1, strict=True)
