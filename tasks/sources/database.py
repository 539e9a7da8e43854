"""Sales from a SQL database, by URI and query."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any
from urllib.parse import quote

import numpy as np
import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from casp.errors import InputError
from schemas.source_settings import SourceSettings
from tasks.sources.passwords import refuse_password
from tasks.sources.problems import SourceDownError
from tasks.sources.table import Block, RawTable, Wanted

FETCH_ROWS = 100_000
CONNECT_SECONDS = 15
_PERMANENT = re.compile(r"(?i)authentication failed|no password|access denied|does not exist|pg_hba|no such |syntax")


class Database:
    def __init__(self, settings: SourceSettings) -> None:
        if not settings.database or not settings.query:
            raise InputError("A database source needs both --database and --query, or both keys in [source].")
        refuse_password(settings.database)
        self._query = settings.query.strip().rstrip(";")
        self._password = _password(settings)
        try:
            url = sa.make_url(re.sub("^postgres(ql)?://", "postgresql+psycopg://", settings.database))
            self._engine = sa.create_engine(
                url.set(password=self._password) if self._password and url.get_backend_name() != "sqlite" else url,
                poolclass=sa.NullPool,
                connect_args={"connect_timeout": CONNECT_SECONDS} if url.get_backend_name() == "postgresql" else {},
            )
        except (ArgumentError, ValueError):
            raise InputError("The database URI should look like postgresql://user@host:5432/database.") from None
        except ImportError as error:
            raise InputError(f"This database needs a driver that is not installed: {error.name}.") from None
        # Another query is another source, whose history has not been pulled yet.
        digest = hashlib.sha256(" ".join(self._query.split()).encode()).hexdigest()[:6]
        self.name = f"{settings.database.partition('?')[0]} (query {digest})"

    def table(self, wanted: Wanted, since: date | None) -> RawTable:
        """The query's rows from `since` on, or all of them if the database cannot compare its dates."""
        # The newline ends a closing comment; a bare colon would start a parameter.
        source = sa.text("(" + self._query.replace(":", r"\:") + "\n) sales")
        everything: sa.Select[Any] = sa.select(sa.literal_column("*")).select_from(source)
        with self._connected() as connection:
            result = connection.execute(everything.limit(1))
            header, first = list(result.keys()), result.first()

        def blocks(columns: list[int]) -> Iterator[Block]:
            query, at = everything, wanted.matches(header)["week"][0]
            if since and first and (bound := _bound(since, first[at])):
                query = query.where(sa.column(header[at]) >= bound)
            with self._connected() as connection:
                last_row = 0
                for rows in connection.execution_options(yield_per=FETCH_ROWS).execute(query).partitions():
                    cells = list(zip(*rows, strict=True))
                    yield Block(np.arange(len(rows)) + last_row + 1, [_array(cells[column]) for column in columns])
                    last_row += len(rows)

        return RawTable(self.name, header, blocks, "database")

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        """Nothing is ever committed. Errors lose their cause, whose arguments may hold the password."""
        try:
            with self._engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0]
            for secret in [self._password, quote(self._password, safe="")] if self._password else []:
                reason = reason.replace(secret, "***")
            if (isinstance(error, OperationalError) or error.connection_invalidated) and not _PERMANENT.search(reason):
                raise SourceDownError(f"{self.name} cannot be reached: {reason}") from None
            raise InputError(f"{self.name} refused: {reason}") from None


def _password(settings: SourceSettings) -> str | None:
    if settings.password_secret is None:
        return os.environ.get(settings.password_env)
    from prefect.blocks.system import Secret

    try:
        secret: Any = Secret.load(settings.password_secret, _sync=True)  # type: ignore[call-arg]
    except ValueError:
        raise InputError(f"The Prefect server has no Secret block named {settings.password_secret!r}.") from None
    return str(secret.get())


def _bound(since: date, example: object) -> date | str | int | None:
    """`since` in the type of the date column, if that type sorts by date."""
    if isinstance(example, date):
        return since
    if isinstance(example, str) and re.match(r"\d{4}-\d\d-\d\d", example):
        return since.isoformat()
    return int(f"{since:%Y%m%d}") if isinstance(example, int) and example > 19_000_000 else None


def _array(values: tuple[Any, ...]) -> Any:
    """Numbers stay numbers. The rest goes as text, which keeps a timestamp's own day and a long code's digits."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {float}:
        return pa.array(values, pa.float64())
    if kinds == {date}:
        return pa.array(values, pa.date32())
    return pa.array(values if kinds == {str} else [None if v is None else str(v) for v in values], pa.string())
