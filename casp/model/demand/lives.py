"""When each product, or each store, starts and ends, and whose history a new one borrows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from casp.errors import InputError
from casp.inputs.columns import listing
from casp.model.arrays import WEEKS_IN_YEAR, Array, Mask
from casp.model.demand.reading import WEEKS_TO_STOP

_WEEKS_TO_COMPARE = 13
_TRICKLE = 0.1  # of a look-alike's sales; less than this before the start date is a test, and not an early start

Links = list[tuple[str, str]]  # borrower and lender


@dataclass(frozen=True)
class Lives:
    """Of products, or of stores. Weeks are counted from the catalogue's first, and are infinite where not given."""

    first: Array
    last: Array
    known_from: Array  # the origin from which these are known
    is_untried: Mask  # has no sales to go by, and borrows its look-alike's
    lent_until: Array  # of one that is about to start: the last week in which it or its lenders sold
    lenders: pl.DataFrame  # borrower, lender, and the host with whose batch the borrower goes
    awaited: pl.Series  # the ids of those that are about to start
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: pl.DataFrame, key: str, groups: list[str], weeks: int, *, live: bool) -> Self:
        """`table` is a master by `id`, with its dates as weeks and the columns of `sales_summary`.

        Only a `live` forecast looks ahead to what is about to start.
        """
        ids, (start, first_sale, last_sale) = table["id"], _weeks(table, "start_date", "first_sale", "last_sale")
        has_sold, restarts = ~np.isnan(first_sale), live & (start > last_sale + WEEKS_TO_STOP)
        is_early = live & (start >= weeks) & (first_sale >= weeks - _WEEKS_TO_COMPARE) & ~_has(table, "predecessor")
        tests = _trickling(table, _look_alikes(table, is_early, key, groups))
        has_started = has_sold & ~restarts & ~_borrows(ids, tests)
        first = np.where(has_started, np.minimum(start, first_sale + 1), start)
        first, last, known_from, inherited = _successions(table, first, live=live)

        # Masters also date lines that ended before the sales begin, and launches that never came.
        is_due, is_heir = live & ~has_started & (first > weeks - WEEKS_TO_STOP), _borrows(ids, inherited)
        copied = tests + _look_alikes(table, is_due & ~has_sold & ~is_heir, key, groups)

        lent_until, places = last_sale.copy(), _places(table)
        for name, lender in inherited + copied:
            lent_until[places[name]] = np.fmax(lent_until[places[name]], last_sale[places[lender]])
        is_awaited = is_due & ~np.isnan(lent_until)

        is_orphan, is_young = _has(table, "predecessor") & ~is_heir, first_sale > weeks - WEEKS_IN_YEAR
        takes_over = is_due & np.isnan(start) & (first <= weeks)
        is_undated = (is_orphan | _has(table, "look_alike")) & ~has_sold & np.isnan(first)
        is_overdue = ~np.isnan(start) & np.isnan(lent_until)
        remarks = {
            f"With no sales and no start_date, these {key}s replace their predecessors now": takes_over,
            f"These {key}s inherit nothing, as their predecessors have no sales": is_orphan & (is_due | is_young),
            f"With no sales, these {key}s need a start_date to be forecast": is_undated,
            f"With no sales {WEEKS_TO_STOP} weeks after their start_date, these {key}s are not forecast": is_overdue,
        }
        return cls(
            np.nan_to_num(first, nan=-np.inf),
            np.nan_to_num(last, nan=np.inf),
            known_from,
            _borrows(ids, copied),
            np.where(is_awaited, lent_until, np.inf),
            _with_hosts(table, inherited + copied),
            ids.filter(is_awaited),
            tuple(f"{text}: {listing(ids.filter(of))}." for text, of in remarks.items() if of.any()),
        )


def sales_summary(sales: pl.DataFrame, key: str, weeks: int) -> pl.DataFrame:
    """From the `units` of each id and week `number`: its first and last weeks with a sale, and its recent mean."""
    sold = pl.col("units") > 0
    rows = sales.select(
        key,
        sale=pl.when(sold).then("number"),
        recent=pl.when(sold, pl.col("number") >= weeks - _WEEKS_TO_COMPARE).then("units"),
    )
    return (
        rows.group_by(key)
        .agg(pl.mean("recent"), first_sale=pl.min("sale"), last_sale=pl.max("sale"))
        .with_columns(has_rows=True)
    )


def _successions(table: pl.DataFrame, first: Array, *, live: bool) -> tuple[Array, Array, Array, Links]:
    """`first`, `last` and `known_from` once each predecessor gives way to its successor, and what those inherit."""
    end, first_sale, last_sale = _weeks(table, "end_date", "first_sale", "last_sale")
    first, last, known_from, links = first.copy(), end.copy(), np.full(len(table), -np.inf), []
    places, has_sold = _places(table), ~np.isnan(first_sale)
    before = {new: old for new, old in table.select("id", "predecessor").drop_nulls().iter_rows() if old in places}
    for name, old in before.items():
        new, previous, line = places[name], places[old], _predecessors(name, before)
        if np.isnan(first[new]) and has_sold[new]:
            first[new] = first_sale[new] + 1
            known_from[previous] = first_sale[new] if np.isnan(end[previous]) else -np.inf
        elif np.isnan(first[new]) and live:
            first[new] = (last_sale if np.isnan(end[previous]) else end)[previous] + 1
        if not np.isnan(first[new]):
            last[previous] = np.fmin(last[previous], first[new] - 1)
            links += [(name, lender) for lender in line if has_sold[places[lender]] and (live or has_sold[new])]
    return first, last, known_from, links


def _predecessors(name: str, before: dict[str, str]) -> list[str]:
    """The nearest first."""
    line = [name]
    while line[-1] in before:
        if before[line[-1]] in line:
            raise InputError(f"the product {name} is its own predecessor, through {', '.join(line)}")
        line.append(before[line[-1]])
    return line[1:]


def _look_alikes(table: pl.DataFrame, is_new: Mask, key: str, groups: list[str]) -> Links:
    """Each new one with the one named, or else that whose recent sales are nearest the mean of its group, or of all."""
    if not is_new.any():
        return []
    new, selling = table.filter(is_new), table.filter(~is_new).drop_nulls("recent")
    if len(wrong := new.filter(~pl.col("look_alike").is_in(table.drop_nulls("first_sale")["id"].implode()))):
        raise InputError(
            f"the look-alike of the {key} {wrong['id'][0]} is {wrong['look_alike'][0]}, which has no sales"
        )
    distance = (pl.col("recent") / pl.col("recent").mean()).log().abs().round(9)
    middle = pl.col("id").sort_by(distance, "id").first()
    choices = [pl.col("look_alike")]
    for group in groups:
        by_group = dict(selling.drop_nulls(group).group_by(group).agg(middle).iter_rows())
        choices.append(pl.col(group).replace_strict(by_group, default=None, return_dtype=pl.String))
    lender = pl.coalesce(*choices, pl.lit(selling.select(middle).item(), pl.String))
    return new.select("id", lender).drop_nulls().rows()


def _trickling(table: pl.DataFrame, links: Links) -> Links:
    recent = dict(table.select("id", pl.col("recent").fill_null(np.inf)).iter_rows()) if links else {}
    return [(name, lender) for name, lender in links if recent[name] < _TRICKLE * recent[lender]]


def _with_hosts(table: pl.DataFrame, links: Links) -> pl.DataFrame:
    """One that has rows, if only of zeros, is in a batch already; any other joins that of its first lender."""
    lenders = pl.DataFrame(links, schema={"borrower": pl.String, "lender": pl.String}, orient="row")
    has_rows = pl.col("borrower").is_in(table.filter("has_rows")["id"].implode())
    return lenders.with_columns(
        host=pl.when(has_rows).then("borrower").otherwise(pl.col("lender").first().over("borrower"))
    )


def _places(table: pl.DataFrame) -> dict[str, int]:
    return {name: place for place, name in enumerate(table["id"])}


def _borrows(ids: pl.Series, links: Links) -> Mask:
    return ids.is_in([name for name, _ in links]).to_numpy()


def _has(table: pl.DataFrame, column: str) -> Mask:
    return table[column].is_not_null().to_numpy()


def _weeks(table: pl.DataFrame, *columns: str) -> list[Array]:
    return [table[name].cast(pl.Float64).to_numpy() for name in columns]
