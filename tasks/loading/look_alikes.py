"""Ids that may be another spelling of a known one, as 1 is of 001."""

from collections.abc import Callable

import polars as pl

from casp.errors import InputError
from tasks.loading import queries
from tasks.loading.keys import Ids
from tasks.loading.request import LookAlikes
from tasks.loading.stage import Staged
from tasks.sources.problems import some
from tasks.warehouse import connect
from tasks.workspace import Workspace

Answer = Callable[[str], LookAlikes | None]  # for a source


def alike(names: pl.Series) -> list[list[str]]:
    """The groups of names that differ only in case, width, spaces, leading zeros, or a closing full stop or .0."""
    tight = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s|\.0*$", "")
    groups = names.to_frame("name").group_by(tight.str.replace(r"^0+(.)", "$1").alias("loose"), maintain_order=True)
    return groups.agg("name").filter(pl.col("name").list.len() > 1)["name"].to_list()


def settle_in_sales(workspace: Workspace, ids: Ids, tables: list[Staged], listed: set[str], answer: Answer) -> None:
    """A new spelling is another id if both have sales side by side, or a master lists it. Else only the user knows."""
    groups = alike(pl.Series([*ids.keys, *sorted(listed - ids.keys.keys())], dtype=pl.String))
    if not groups:
        return
    names = {ids.keys[name]: name for group in groups for name in group if name in ids.keys}
    with connect(workspace) as connection:
        found = queries.rows(connection, "state/keys_with_sales", kind=ids.kind, keys=list(names))
    held = {names[key] for (key,) in found}
    tables_of, side_by_side = _uses(ids, groups, tables) if tables else ({}, set())
    ids.unsold = set(names.values()) - held - set(tables_of)

    ranks = [held, listed, side_by_side, set(tables_of)]
    spellings: dict[int, dict[str, str]] = {}
    for group in groups:
        known = list(dict.fromkeys(name for rank in ranks for name in group if name in rank))
        for name in known[1:]:
            # A master may have lost its zeros in the same spreadsheet, so it vouches only for two that it both lists.
            if not (name in held or name in side_by_side or {name, known[0]} <= listed):
                for number in tables_of.get(name, ()):
                    spellings.setdefault(number, {})[name] = known[0]
    for number, usual in spellings.items():
        if _are_same(tables[number].name, ids.kind, usual, answer):
            ids.aliases |= usual
            ids.unsold = (ids.unsold | set(usual)) - set(usual.values())
            tables[number].fill()
            tables[number].notes.append(f"Read {ids.kind} {_pairs(usual, 'as')}.")


def _uses(ids: Ids, groups: list[list[str]], tables: list[Staged]) -> tuple[dict[str, list[int]], set[str]]:
    """The tables in which each spelling has rows, and the spellings that share a row's other keys with their like."""
    key, other = f"{ids.kind}_key", "product_key" if ids.kind == "store" else "store_key"
    members = pl.LazyFrame(
        [(ids.keys[name], name, number) for number, group in enumerate(groups) for name in group if name in ids.keys],
        schema={key: pl.Int32, "name": pl.String, "group": pl.Int32},
        orient="row",
    )
    rows = pl.concat(staged.scan().select("date", key, other, table=pl.lit(at)) for at, staged in enumerate(tables))
    beside = pl.col(key).n_unique().over("table", "group", "date", other) > 1
    marked = rows.join(members, key).with_columns(beside=beside)
    used = marked.group_by("name").agg(pl.col("table").unique(), pl.col("beside").any()).collect()
    return dict(used.select("name", "table").rows()), set(used.filter("beside")["name"])


def respelt(name: str, frame: pl.DataFrame, ids: Ids, answer: Answer) -> pl.DataFrame:
    """A file that goes with the sales, with its ids spelt as theirs are."""
    if ids.kind not in frame:
        return frame
    own, sold = frame[ids.kind].drop_nulls().unique(maintain_order=True), ids.sold()
    mine, theirs = (one.filter(~one.is_in(other.implode())) for one, other in ((own, sold), (sold, own)))
    unsold = set(mine)
    groups = [group for group in alike(pl.concat([theirs, mine])) if group[0] not in unsold]
    found = {spelling: group[0] for group in groups for spelling in group if spelling in unsold}
    if found and _are_same(name, ids.kind, found, answer):
        return frame.with_columns(pl.col(ids.kind).replace(found))
    return frame


def _are_same(source: str, kind: str, spellings: dict[str, str], answer: Answer) -> bool:
    if (given := answer(source)) is None:
        raise InputError(
            f"{source} has {kind} {_pairs(spellings, 'where other rows have')}. Give --look-alikes same if each "
            f"pair is one {kind}, or --look-alikes different if they are two."
        )
    return given == "same"


def _pairs(spellings: dict[str, str], between: str) -> str:
    return some([f"{name!r} {between} {usual!r}" for name, usual in spellings.items()], 3)
