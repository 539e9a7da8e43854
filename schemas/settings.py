"""The shape of casp.toml."""

from typing import Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, create_model, field_validator

from casp.inputs.files import FILES
from schemas.source_settings import SourceSettings


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


# Files that every run reads unless it is given others. Paths are relative to the workspace.
_FILES: dict[str, Any] = {name: (str | None, None) for name, file in FILES.items() if file.runs}
Inputs = create_model("Inputs", __base__=Table, columns=(tuple[str, ...], ()), **_FILES)


class Schedule(Table):
    """What `casp serve` changes in the schedules of prefect.yaml."""

    weekly: str | None = None
    monthly_backtest: str | None = None
    timezone: str | None = None

    @field_validator("weekly", "monthly_backtest")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        if len(cron.split()) != 5:
            raise ValueError('not five fields; a cron such as "0 6 * * MON" is minute, hour, day, month, weekday')
        return cron

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError('not a time zone; use a name such as "Europe/Berlin" or "America/Chicago"') from None
        return name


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
