"""Sales from a SQL database, by URI and query."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import psycopg
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from casp.errors import InputError
from schemas.source_settings import SourceSettings
from tasks.sources.fetched import block_of
from tasks.sources.passwords import refuse_password
from tasks.sources.postgresql import can_copy, copied
from tasks.sources.problems import SourceDownError
from tasks.sources.table import Block, RawTable, Wanted

FETCH_ROWS = 100_000
CONNECT_SECONDS = 15
# Why a connection can fail though the server is up, and why a query can fail though it is right.
_NOT_LET_IN = re.compile(
    r"(?i)authentication|password|denied|login failed|not permitted|pg_hba|does not exist|unknown database|"
    r"open lib|data source name|invalid (connection|\w+ value)"
)
_BUSY = re.compile(r"(?i)deadlock|database is locked|conflict with recovery|could not serialize")
# SQL Server allows neither in a derived table.
_MAY_NOT_NEST = re.compile(r"(?is)^(\s|;|--[^\n]*\n|/\*.*?\*/)*(with\b|select\b.*\border\s+by\b)")


class Database:
    def __init__(self, settings: SourceSettings) -> None:
        if not settings.database or not settings.query:
            raise InputError("A database source needs both --database and --query, or both keys in [source].")
        refuse_password(settings.database)
        self._query = settings.query.strip().rstrip(";")
        self._password = _password(settings)
        self._engine = _engine(settings.database, self._password)
        # Another query is another source, whose history has not been pulled yet.
        digest = hashlib.sha256(" ".join(self._query.split()).encode()).hexdigest()[:6]
        self.name = f"{settings.database.partition('?')[0]} (query {digest})"

    def table(self, wanted: Wanted, since: date | None) -> RawTable:
        """The query's rows from `since` on. If the database cannot pick them, it sends all and the reader does."""
        # The newline ends a closing comment; a bare colon would start a parameter.
        escaped = self._query.replace(":", r"\:")
        nested: sa.Select[Any] = sa.select(sa.literal_column("*")).select_from(sa.text(f"({escaped}\n) sales"))
        query: sa.Executable = nested
        try:
            header, first = self._first_row(nested.limit(1))
        except InputError as error:
            if isinstance(error, SourceDownError) or not _MAY_NOT_NEST.match(self._query):
                raise
            header, first = self._first_row(query := sa.text(escaped))
        at = wanted.matches(header).get("week", [None])[0]
        if query is nested and since and first and at is not None and (bound := _bound(since, first[at])):
            query = nested.where(sa.column(header[at]) >= bound)

        def blocks(columns: list[int]) -> Iterator[Block]:
            with self._connected() as connection:
                driver: Any = connection.connection.driver_connection
                if connection.dialect.driver == "psycopg" and isinstance(query, sa.Select) and can_copy(driver):
                    compiled = query.compile(connection)
                    yield from copied(driver, str(compiled), compiled.params, columns)
                    return
                last_row = 0
                for rows in connection.execution_options(yield_per=FETCH_ROWS).execute(query).partitions(FETCH_ROWS):
                    cells = list(zip(*rows, strict=True))
                    yield block_of(np.arange(len(rows)) + last_row + 1, [cells[column] for column in columns])
                    last_row += len(rows)

        return RawTable(self.name, header, blocks, "database", first_day=since)

    def _first_row(self, query: sa.Executable) -> tuple[list[str], Any]:
        with self._connected() as connection:
            result = connection.execution_options(stream_results=True).execute(query)
            return list(result.keys()), result.first()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        """Nothing is ever committed. Errors lose their cause, whose arguments may hold the password."""
        driver = None
        try:
            with self._engine.connect() as connection:
                driver = connection.connection.driver_connection
                yield connection
        except (SQLAlchemyError, psycopg.Error) as error:
            reason = str(error.orig if isinstance(error, DBAPIError) else error).strip().partition("\n")[0]
            is_lost = getattr(error, "connection_invalidated", False) or getattr(driver, "broken", False)
            is_down = is_lost or (driver is None and not _NOT_LET_IN.search(reason))
            for secret in [self._password, quote(self._password, safe="")] if self._password else []:
                reason = reason.replace(secret, "***")
            if is_down or _BUSY.search(reason):
                raise SourceDownError(
                    f"{self.name} {'cannot be reached' if is_down else 'is busy'}: {reason}"
                ) from None
            raise InputError(f"{self.name} refused: {reason}") from None


def _engine(uri: str, password: str | None) -> sa.Engine:
    try:
        url = sa.make_url(re.sub("^postgres(ql)?://", "postgresql+psycopg://", uri))
        kind = url.get_backend_name()
        # SQLite would make an empty file.
        if kind == "sqlite" and url.database and "uri" not in url.query and not Path(url.database).is_file():
            raise InputError(f"No SQLite file found at {url.database}.")
        return sa.create_engine(
            url.set(password=password) if password and kind != "sqlite" else url,
            poolclass=sa.NullPool,
            connect_args={"connect_timeout": CONNECT_SECONDS} if kind == "postgresql" else {},
        )
    except InputError:
        raise
    except (NoSuchModuleError, ImportError) as error:
        package = f", {error.name}," if isinstance(error, ImportError) else ""
        raise InputError(
            f"The SQLAlchemy driver for {uri.partition(':')[0]}{package} is not installed. "
            "Add its package to casp's environment, as in uv tool install . --with pymysql."
        ) from None
    except (ArgumentError, ValueError):
        raise InputError("The database URI should look like postgresql://user@host:5432/database.") from None


def _password(settings: SourceSettings) -> str | None:
    if settings.password_secret is None:
        return os.environ.get(settings.password_env)
    from prefect.blocks.system import Secret

    try:
        secret: Any = Secret.load(settings.password_secret)
    except ValueError:
        raise InputError(f"The Prefect server has no Secret block named {settings.password_secret!r}.") from None
    # Not `get`, which parses text as JSON, and so turns 2024.10 into 2024.1.
    value = secret.value.get_secret_value()
    if type(value) not in (str, int):
        raise InputError(
            f"The Secret block {settings.password_secret!r} does not hold text. Save the password in double quotes."
        )
    return str(value)


def _bound(since: date, example: object) -> date | str | int | None:
    """A day to ask from, in the type of the date column, if that type sorts by date."""
    # In the database's zone, the first hours of `since` may belong to an earlier day.
    day = since if type(example) is date else since - timedelta(days=2)
    if isinstance(example, date):
        return day
    if isinstance(example, str) and re.match(r"\d{4}-\d\d-\d\d", example):
        return day.isoformat()
    return int(f"{day:%Y%m%d}") if isinstance(example, int) and example > 19_000_000 else None
