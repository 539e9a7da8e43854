"""How the warehouse stores each driver, and how its values for several rows become one."""

from duckdb import DuckDBPyConnection

from tasks.loading import queries
from tasks.sources.layout import Layout
from tasks.warehouse import sql

# Prices are weighted by units sold. An empty or zero price says nothing about the shelf price.
# Rounding keeps the order in which threads add numbers out of the result.
_ROLL_UPS = {
    "price": (
        "round(coalesce(sum({0} * units) filter ({0} > 0 and units > 0) / sum(units) filter ({0} > 0 and units > 0), "
        "avg({0}) filter ({0} > 0)), 9)"
    ),
    "mean": "round(avg({0}), 9)",
    "sum": "round(sum({0}), 9)",
    "max": "max({0})",
    "words": "arg_max({0}, (units, {0}))",
}
_WORDS = " in words"


def roll_up_of(layout: Layout, driver: str) -> str:
    return "words" if driver in layout.words else layout.drivers[driver]


def rolled_up(layout: Layout, driver: str, values: str) -> str:
    return _ROLL_UPS[roll_up_of(layout, driver)].format(values)


def weekly_name(layout: Layout, driver: str) -> str:
    """Its column in the views beneath `sales`, where no user's name can clash with ours."""
    return f"value_{list(layout.drivers).index(driver)}"


class DriverColumns:
    """The columns of the facts. A driver has one for numbers and one for words, each added when it is first needed."""

    def __init__(self, connection: DuckDBPyConnection) -> None:
        self._columns: dict[str, str] = dict(queries.rows(connection, "state/driver_columns"))
        self._stored = set(self._columns)

    def column(self, driver: str, *, words: bool) -> str:
        return self._columns.setdefault(driver + _WORDS * words, f"driver_{len(self._columns) + 1}")

    def store_new(self, connection: DuckDBPyConnection) -> None:
        for name, column in self._columns.items():
            if name not in self._stored:
                declared = f"{column} {'varchar' if name.endswith(_WORDS) else 'double'}"
                connection.execute(sql("load/merge/add_driver_column").replace("new_column double", declared))
                queries.rows(connection, "merge/add_driver", driver=name, fact_column=column)

    def values(self, layout: Layout, driver: str) -> str:
        """The expression of a driver's values as its present kind, whichever it had when they were loaded."""
        numbers = self._columns.get(driver, "null::double")
        words = self._columns.get(driver + _WORDS)
        if driver in layout.words:
            return f"coalesce({words or 'null'}, printf('%.15g', {numbers}))"
        return f"coalesce({numbers}, try_cast({words} as double))" if words else numbers
