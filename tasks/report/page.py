"""Fill a template, and pack data and the charting library into the same file."""

import base64
import json
import zlib
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import polars as pl

from tasks.report.analysts import fallbacks
from tasks.report.catalogue import LABELS
from tasks.report.formats import counted, in_words, place_name, rough, spell, units
from tasks.report.run import LazyTables, RunInfo
from tasks.workspace.files import atomic_path

TEMPLATES = Path(__file__).with_name("templates")


class Column(NamedTuple):
    """A column of a page's table. `kind` names its format, and a `minor` one is left out on a phone."""

    key: str
    heading: str
    kind: str = "number"
    minor: bool = False
    sort_key: str | None = None


class Page:
    """One HTML file in the making. Its parts are compressed on another core while the next are prepared."""

    def __init__(self, template: str) -> None:
        self._template = template
        self._packer = ThreadPoolExecutor(1)
        self._packed: dict[str, Future[str]] = {"plotly": self._packer.submit(_plotly)}

    def add_data(self, name: str, /, **values: Any) -> None:
        """Embed values for the page's scripts, which unpack each `name` when they first need it."""
        members = (f"{json.dumps(key)}:{_as_json(value)}" for key, value in values.items())
        self._packed[name] = self._packer.submit(_pack, f"{{{','.join(members)}}}".encode())

    def write(self, path: Path, run: RunInfo, tables: LazyTables, products: pl.DataFrame, **context: Any) -> None:
        """`products` is the catalogue, whose names the page shows for product codes."""
        self.add_data("products", products=products.select("product", *LABELS))
        names = dict(products.select("product", "name").drop_nulls().iter_rows())
        with self._packer:
            page = (
                _environment()
                .get_template(self._template)
                .render(
                    names=names,
                    run=run,
                    settings=_settings(run),
                    notes=tables["notes"].collect()["note"].to_list(),
                    fallbacks=fallbacks(tables),
                    packed=self._packed,
                    **context,
                )
            )
        with atomic_path(path) as partial:
            partial.write_text(page, encoding="utf-8")


def prepare_page(template: str) -> None:
    """Do ahead of time what is the same for any run."""
    _plotly()
    for name in (template, "base.html", "parts.html"):
        _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(spell=spell, counted=counted, place_name=place_name, rough=rough, units=units)
    environment.globals.update(asset=lambda name: (TEMPLATES / name).read_text(encoding="utf-8"), column=Column)
    return environment


def _pack(data: bytes) -> str:
    """Deflate and base64: small, and safe inside a page whatever the data hold."""
    return base64.b64encode(zlib.compress(data, level=4)).decode()


def _as_json(value: Any) -> str:
    """A frame goes by column, and a date as ISO text."""
    if not isinstance(value, pl.DataFrame):
        return json.dumps(value, default=date.isoformat, allow_nan=False)
    columns = (f"{json.dumps(column.name)}:{_column_as_json(column)}" for column in value)
    return f'{{"height":{value.height},"columns":{{{",".join(columns)}}}}}'


def _column_as_json(column: pl.Series) -> str:
    """`values`, which for text are places among its distinct `labels`."""
    parts = {"values": column}
    if column.dtype == pl.String:
        labels = column.drop_nulls().unique(maintain_order=True)
        parts = {"values": column.cast(pl.Enum(labels)).to_physical(), "labels": labels}
    text = pl.DataFrame({name: part.implode() for name, part in parts.items()}).write_ndjson()
    return text.replace(".0,", ",") if column.dtype in (pl.Float64, pl.Array) else text


def _settings(run: RunInfo) -> dict[str, str]:
    """Input files go by their names alone, since a forwarded report should not map out its author's disk."""
    inputs = {kind: Path(path).name for kind, path in run.settings.get("inputs", {}).items()}
    return {name: in_words(value) for name, value in (run.settings | {"inputs": inputs}).items()}


@cache
def _plotly() -> str:
    # Located, not imported: the page needs only the JavaScript that the package ships.
    package = find_spec("plotly")
    assert package and package.origin  # noqa: PT018
    return _pack((Path(package.origin).parent / "package_data" / "plotly.min.js").read_bytes())
