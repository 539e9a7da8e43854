"""Take loads back."""

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.turn import load_turn
from tasks.loading.views import refresh
from tasks.sources.layout import Layout
from tasks.sources.problems import some
from tasks.warehouse import connect
from tasks.warehouse.published import after_undo
from tasks.workspace import Workspace


def undo_load(workspace: Workspace, load_id: int | None = None) -> str:
    """Leave all as it would be had the load, or else the latest command, never happened. Return what was done."""
    if not workspace.warehouse.exists():
        raise InputError("Nothing has been loaded here, so there is nothing to undo.")
    with load_turn(workspace), connect(workspace, write=True) as connection:
        loads = queries.frame(connection, "undo/find_load", load_id=load_id)
        if loads.is_empty():
            missing = "no load left to undo" if load_id is None else f"no load {load_id}"
            raise InputError(f"There is {missing}. casp loads lists them.")
        if loads["undone_at"].count():
            raise InputError(f"Load {load_id} has already been undone.")
        before = Layout.remembered(connection)
        for load in loads.iter_rows(named=True):
            queries.rows(connection, "undo/undo", **load)
        days = [day for name in ("first_date", "last_date") for day in loads[name].drop_nulls()]
        refresh(connection, before, min(days, default=None), max(days, default=None))
        forgot = Layout.remembered(connection) != before
    undone = some([f"load {number} ({source})" for number, source in loads.select("load_id", "source").rows()[::-1]])
    options = " The options that came with it are forgotten too." if forgot else ""
    return "\n".join(filter(None, [f"Undid {undone}. What it replaced is back.{options}", after_undo(workspace)]))
