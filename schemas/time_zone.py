"""The name of a time zone, as casp.toml and `casp load` take it."""

from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator


def _known(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("not a time zone; use a name such as Europe/Berlin or America/Chicago") from None
    return name


TimeZone = Annotated[str, AfterValidator(_known)]
