"""Take a load back."""

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.turn import load_turn
from tasks.loading.views import refresh
from tasks.sources.layout import Layout
from tasks.warehouse import connect, sql
from tasks.workspace import Workspace


def undo_load(workspace: Workspace, load_id: int | None = None) -> str:
    """Leave the sales as they would be had the load, by default the latest, never happened. Return what was done."""
    if not workspace.warehouse.exists():
        raise InputError("Nothing has been loaded here, so there is nothing to undo.")
    with load_turn(workspace), connect(workspace, write=True) as connection:
        found = queries.rows(connection, "find_load", load_id=load_id)
        if not found:
            missing = "no load left to undo" if load_id is None else f"no load {load_id}"
            raise InputError(f"There is {missing}. casp loads lists them.")
        load_id, source, first, last, undone_at = found[0]
        if undone_at:
            raise InputError(f"Load {load_id} has already been undone.")
        before = Layout.remembered(connection)
        values = {"load_id": load_id, "first_date": first, "last_date": last}
        for statement in connection.extract_statements(sql("load/undo")):
            connection.execute(statement, {name: values[name] for name in statement.named_parameters}).fetchall()
        refresh(connection, before, first, last)
        forgot = Layout.remembered(connection) != before
    options = " The options that it was given are forgotten too." if forgot else ""
    return f"Undid load {load_id} ({source}): the figures that it replaced are back.{options}"
