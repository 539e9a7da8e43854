"""Write a table as CSV, Parquet or Excel, by the file's ending."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from casp.errors import InputError
from tasks.terminal.console import complain, say
from tasks.warehouse import connect
from tasks.warehouse.order_file import stored_order_file
from tasks.warehouse.result_tables import TABLES
from tasks.warehouse.runs import find_run, scan_table
from tasks.workspace import Workspace
from tasks.workspace.files import atomic_path, scratch
from tasks.workspace.outputs import ORDER_FILE, check_output

EXCEL_ROWS = 1_048_575  # One more is the header.
LEADING_COLUMNS = ("method", "product", "level", "unit", "week", "horizon", "quantile", "forecast")
# What a spreadsheet would run. Text that already has apostrophes before it gets one more, so the rule can be undone.
_FORMULA = r"^'*(\s*[=+\-@]|[\t\r])"
_NUMBER = r"^[+\-]?[0-9]*\.?[0-9]*$"


def export_run(workspace: Workspace, run_name: str, table: str | None, out: str) -> None:
    """Without `table`, the run's forecasts, or an inventory backtest's results."""
    path = check_output(workspace, out)
    with connect(workspace) as connection:
        run = find_run(connection, run_name)
    table = table or TABLES[run.kind][0]
    if table == ORDER_FILE and run.is_outdated:
        raise InputError(f"Run {run.run_id} saw a load that has since been undone. Forecast again before you order.")
    with scratch(workspace) as folder:
        with connect(workspace) as connection:
            if table == ORDER_FILE and run.kind == "forecast":
                rows = stored_order_file(connection, run).lazy()
            else:
                rows = scan_table(connection, run, table, folder)
        write_table(rows, path, table)
    say(f"Wrote the {table.replace('_', ' ')} of {run.kind} {run.run_id} to {out}.")


def write_table(table: pl.LazyFrame, path: Path, name: str) -> None:
    """Replace `path` with the table, whole or not at all."""
    columns = table.collect_schema().names()
    if name == "forecasts":
        table = table.select(*LEADING_COLUMNS, *(column for column in columns if column not in LEADING_COLUMNS))
    with atomic_path(path) as partial:
        match path.suffix.lower():
            case ".parquet":
                table.sink_parquet(partial)
            case ".csv":
                table = _in_plain_numbers(table) if name == ORDER_FILE else table
                _without_formulas(_flat(table), path).sink_csv(partial)
            case _:
                _write_excel(_flat(table), partial, name)


def _flat(table: pl.LazyFrame) -> pl.LazyFrame:
    """A list of numbers becomes one cell."""
    return table.with_columns(pl.col(pl.List(pl.Float64)).cast(pl.List(pl.String)).list.join(" "))


def _in_plain_numbers(lines: pl.LazyFrame) -> pl.LazyFrame:
    """An ERP may refuse 12.0 where it wants 12. Money and weights keep their fractions, less rounding error."""
    return lines.with_columns(pl.col("cases", "units", "value").round(6).cast(pl.String).str.strip_suffix(".0"))


def _without_formulas(table: pl.LazyFrame, path: Path) -> pl.LazyFrame:
    """CSV cannot mark a cell as text, so an apostrophe does it; every other value is written as it is."""
    text = pl.col(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    if not any(table.select(is_formula.any()).collect(engine="streaming").row(0)):
        return table
    complain(
        f"Some names begin like a spreadsheet formula, so in {path.name} they have an apostrophe in front. "
        "Parquet and Excel files hold them unchanged."
    )
    return table.with_columns(pl.when(is_formula).then("'" + text).otherwise(text).name.keep())


def _write_excel(table: pl.LazyFrame, path: Path, name: str) -> None:
    import xlsxwriter

    if (rows := table.select(pl.len()).collect().item()) > EXCEL_ROWS:
        raise InputError(
            f"The {name} table has {rows:,} rows and an Excel sheet holds {EXCEL_ROWS:,}. "
            "Use `casp export` to write it as .csv or .parquet."
        )
    frame = table.collect()
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd", "nan_inf_to_errors": True}
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet(name)
        sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows, frame.width - 1)
        sheet.set_column(0, frame.width - 1, 15)
        # `write` would make formulas and links of some text; `write_string` never does.
        writers: list[Callable[..., Any]] = [
            sheet.write_string if kind == pl.String else sheet.write_number if kind.is_numeric() else sheet.write
            for kind in frame.dtypes
        ]
        for row, values in enumerate(frame.iter_rows(), start=1):
            for column, value in enumerate(values):
                if value is not None:
                    writers[column](row, column, value)
