"""Ids that may be another spelling of one that has sales, as 1 is of 001."""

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


def settle_in_sales(workspace: Workspace, ids: Ids, tables: list[Staged], answer: Answer) -> None:
    """Two spellings are two ids if they have sales side by side. Otherwise only the user knows."""
    groups = alike(ids.table()[ids.kind])
    if not groups:
        return
    key, other = f"{ids.kind}_key", "product_key" if ids.kind == "store" else "store_key"
    members = pl.DataFrame(
        [(ids.keys[name], number) for number, group in enumerate(groups) for name in group],
        schema={key: pl.Int32, "group": pl.Int32},
        orient="row",
    )
    keys = members[key].to_list()
    with connect(workspace) as connection:
        held = {found for (found,) in queries.rows(connection, "state/keys_with_sales", kind=ids.kind, keys=keys)}
    ids.unsold = {name for group in groups for name in group if ids.keys[name] not in held}
    if not tables:
        return
    rows = pl.concat(
        staged.scan().select("date", key, other, table=pl.lit(number)) for number, staged in enumerate(tables)
    ).join(members.lazy(), key)
    beside = pl.col(key).n_unique().over("table", "group", "date", other) > 1
    used = (
        rows.with_columns(beside=beside).group_by(key).agg(pl.col("table").unique(), pl.col("beside").any()).collect()
    )
    tables_of = dict(used.select(key, "table").rows())
    distinct = held | set(used.filter("beside")[key])

    spellings: dict[int, dict[str, str]] = {}
    for group in groups:
        sold = [name for name in group if ids.keys[name] in held or ids.keys[name] in tables_of]
        ids.unsold -= set(sold)
        usual, *others = sorted(
            sold, key=lambda name: (ids.keys[name] not in held, ids.keys[name] not in distinct)
        ) or [""]
        for name in others:
            if ids.keys[name] not in distinct:
                for number in tables_of[ids.keys[name]]:
                    spellings.setdefault(number, {})[name] = usual
    for number, found in spellings.items():
        if _are_same(tables[number].name, ids.kind, found, answer):
            ids.aliases |= found
            ids.unsold |= set(found)
            tables[number].fill()
            tables[number].notes.append(f"Read {ids.kind} {_pairs(found, 'as')}.")


def respelt(name: str, frame: pl.DataFrame, ids: Ids, answer: Answer) -> pl.DataFrame:
    """A file that goes with the sales, with its ids spelt as theirs are."""
    if ids.kind not in frame:
        return frame
    own = frame[ids.kind].cast(pl.String).drop_nulls().unique(maintain_order=True)
    sold = ids.sold()
    mine, theirs = (one.filter(~one.is_in(other.implode())) for one, other in ((own, sold), (sold, own)))
    unsold = set(mine)
    groups = [group for group in alike(pl.concat([theirs, mine])) if group[0] not in unsold]
    found = {spelling: group[0] for group in groups for spelling in group if spelling in unsold}
    if found and _are_same(name, ids.kind, found, answer):
        return frame.with_columns(pl.col(ids.kind).cast(pl.String).replace(found))
    return frame


def _are_same(source: str, kind: str, spellings: dict[str, str], answer: Answer) -> bool:
    if (given := answer(source)) is None:
        raise InputError(
            f"{source} has {kind} {_pairs(spellings, 'where other sales have')}. Give --look-alikes same if each "
            f"pair is one {kind}, or --look-alikes different if they are two."
        )
    return given == "same"


def _pairs(spellings: dict[str, str], between: str) -> str:
    return some([f"{name!r} {between} {usual!r}" for name, usual in spellings.items()], 3)
