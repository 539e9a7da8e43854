"""Fill a template, and pack data and the charting library into the same file."""

import base64
import json
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from tasks.report.formats import counted, in_words, spell
from tasks.report.run import LazyTables, RunInfo
from tasks.workspace.files import atomic_path

TEMPLATES = Path(__file__).with_name("templates")


def pack(data: bytes, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """Deflate and base64: small, and safe inside a page whatever the data hold."""
    compressor = zlib.compressobj(level=1, strategy=strategy)
    return base64.b64encode(compressor.compress(data) + compressor.flush()).decode()


def pack_json(data: dict[str, Any]) -> str:
    return pack(json.dumps(data, separators=(",", ":"), default=_as_json, allow_nan=False).encode())


def _as_json(value: Any) -> Any:
    """A frame goes by column, each distinct text once; a date as ISO text."""
    if not isinstance(value, pl.DataFrame):
        return value.isoformat()
    columns = {}
    for column in value:
        if column.dtype in (pl.String, pl.Date):
            codes = column.rank("dense") - 1
            columns[column.name] = {"values": codes.to_list(), "labels": column.drop_nulls().unique().sort().to_list()}
        else:
            columns[column.name] = {"values": column.to_list()}
    return {"height": value.height, "columns": columns}


def _settings(run: RunInfo) -> dict[str, str]:
    """Input files go by their names alone, since a forwarded report should not map out its author's disk."""
    inputs = {kind: Path(path).name for kind, path in run.settings.get("inputs", {}).items()}
    return {name: in_words(value) for name, value in (run.settings | {"inputs": inputs}).items()}


def _pack_plotly() -> str:
    # Located, not imported: the page needs only the JavaScript that the package ships.
    package = find_spec("plotly")
    assert package and package.origin  # noqa: PT018
    return pack((Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes())


def start_packing_plotly() -> Future[str]:
    """Compress the library on another core while the tables are prepared."""
    pool = ThreadPoolExecutor(1)
    packed = pool.submit(_pack_plotly)
    pool.shutdown(wait=False)
    return packed


def write_page(
    path: Path, template: str, run: RunInfo, tables: LazyTables, plotly: Future[str], **context: Any
) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(spell=spell, counted=counted)
    environment.globals["asset"] = lambda name: (TEMPLATES / name).read_text(encoding="utf-8")
    page = environment.get_template(template).render(
        run=run, settings=_settings(run), notes=tables["notes"].collect()["note"].to_list(), plotly=plotly, **context
    )
    with atomic_path(path) as partial:
        partial.write_text(page, encoding="utf-8")
