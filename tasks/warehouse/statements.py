"""Where the SQL files are: beside the packages, in a checkout and in an installed wheel alike."""

from pathlib import Path

SQL_FOLDER = Path(__file__).parents[2] / "sql"


def sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (SQL_FOLDER / f"{name}.sql").read_text(encoding="utf-8")
