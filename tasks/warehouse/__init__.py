"""The DuckDB file that holds a workspace's sales and runs."""

from tasks.warehouse.connection import WarehouseHeldError, connect
from tasks.warehouse.statements import sql

__all__ = ["WarehouseHeldError", "connect", "sql"]
