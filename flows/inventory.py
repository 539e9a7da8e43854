"""The inventory backtest: past weeks replayed with stock, under CASP's orders and under a moving average's."""

from datetime import date
from typing import Any

from flows.fields import with_form
from flows.outline import replay
from tasks.inventory import report_inventory, show_inventory, sum_inventory
from tasks.prefect_server.flow import casp_flow
from tasks.publish import Outcome
from tasks.runs.request import check_request


@casp_flow("inventory-backtest")
@with_form("inventory")
def inventory_backtest_flow(
    workspace: str = ".",
    weeks: int = 26,
    as_of: date | None = None,
    *,
    options: dict[str, Any] | None = None,
    **fields: Any,
) -> Outcome:
    """Replay the latest weeks with stock, and give cost, lost sales and waste. What is left empty comes from casp.toml.

    Args:
        workspace: The folder with the warehouse. Other paths are relative to it.
        weeks: How many of the latest weeks to replay.
        as_of: Use only the weeks dated on or before this day.
        options: For programs: settings of [forecast] in casp.toml, such as overrides.
    """
    request = check_request(workspace, "inventory", fields, options, as_of=as_of, backtest_weeks=weeks)
    return replay(request, sum_inventory, report_inventory, show_inventory)
