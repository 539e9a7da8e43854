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


@dataclass(frozen=True)
class Lives:
    """Of products, or of stores. Weeks are counted from the catalogue's first, and are infinite where not given."""

    first: Array
    last: Array
    known_from: Array  # the origin from which these are known
    is_untried: Mask  # has no sales, and borrows its look-alike's
    lent_until: Array  # of one that awaits its first sale: the last week in which its lenders sold
    lenders: pl.DataFrame  # borrower, lender, and the host with whose batch the borrower goes
    awaited: pl.Series  # the ids of those that are forecast before their first sale
    notes: tuple[str, ...]  # for a live forecast

    @classmethod
    def of(cls, table: pl.DataFrame, key: str, groups: list[str], weeks: int) -> Self:
        """`table` is a master by `id`, with its dates as weeks and the columns of `sales_summary`."""
        ids, places = table["id"], {name: place for place, name in enumerate(table["id"])}
        start, end, first_sale, last_sale = (
            table[name].cast(pl.Float64).to_numpy() for name in ("start_date", "end_date", "first_sale", "last_sale")
        )
        has_sold, known_from = ~np.isnan(first_sale), np.full(len(table), -np.inf)
        first, last = np.where(has_sold, np.minimum(start, first_sale + 1), start), end.copy()
        before = {new: old for new, old in table.select("id", "predecessor").drop_nulls().iter_rows() if old in places}
        links, takes_over = [], np.zeros(len(table), dtype=bool)
        for name, old in before.items():
            new, previous, line = places[name], places[old], _predecessors(name, before)
            if np.isnan(start[new]):
                has_end = ~np.isnan(end[previous])
                first[new] = 1 + (first_sale[new] if has_sold[new] else (end if has_end else last_sale)[previous])
                if not has_end:
                    known_from[previous] = first_sale[new] if has_sold[new] else weeks - 1
                    takes_over[new] = ~has_sold[new]
            if not np.isnan(first[new]):
                last[previous] = np.fmin(last[previous], first[new] - 1)
                links += [(name, lender) for lender in line if has_sold[places[lender]]]

        # Masters also date lines that ended before the sales begin, and launches that never came.
        is_due = ~has_sold & (first > weeks - WEEKS_TO_STOP)
        is_heir = ids.is_in([name for name, _ in links]).to_numpy()
        links += _look_alikes(table, is_due & ~is_heir, key, groups)
        lent_until = np.full(len(table), np.nan)
        for name, lender in links:
            lent_until[places[name]] = np.fmax(lent_until[places[name]], last_sale[places[lender]])
        is_lent = ~np.isnan(lent_until)

        lenders = pl.DataFrame(links, schema={"borrower": pl.String, "lender": pl.String}, orient="row")
        selling = pl.col("borrower").is_in(ids.filter(has_sold).implode())
        host = pl.when(selling).then("borrower").otherwise(pl.col("lender").first().over("borrower"))
        has_no_past = table["predecessor"].is_not_null().to_numpy() & ~is_heir
        is_named = table["look_alike"].is_not_null().to_numpy() | has_no_past
        remarks = {
            "With no sales and no start_date, these {}s replace their predecessors at once": takes_over & is_due,
            "These {}s inherit nothing, as their predecessors have no sales": has_no_past
            & (is_due | (first_sale > weeks - WEEKS_IN_YEAR)),
            "With no sales, these {}s need a start_date to be forecast": is_named & ~has_sold & np.isnan(first),
            f"With no sales {WEEKS_TO_STOP} weeks after their start_date, these {{}}s are not forecast": ~has_sold
            & ~is_lent
            & ~np.isnan(start),
        }
        return cls(
            np.nan_to_num(first, nan=-np.inf),
            np.nan_to_num(last, nan=np.inf),
            known_from,
            is_lent & ~is_heir,
            np.where(is_due & is_lent, lent_until, np.inf),
            lenders.with_columns(host=host),
            ids.filter(is_due & is_lent),
            tuple(f"{text.format(key)}: {listing(ids.filter(of))}." for text, of in remarks.items() if of.any()),
        )


def sales_summary(sales: pl.DataFrame, key: str, weeks: int) -> pl.DataFrame:
    """From the `units` of each id and week `number`: its first and last weeks with a sale, and its recent mean."""
    week = pl.col("number")
    return (
        sales.filter(pl.col("units") > 0)
        .group_by(key)
        .agg(
            first_sale=week.min(),
            last_sale=week.max(),
            recent=pl.col("units").filter(week >= weeks - _WEEKS_TO_COMPARE).mean(),
        )
    )


def _predecessors(name: str, before: dict[str, str]) -> list[str]:
    """The nearest first."""
    line = [name]
    while line[-1] in before:
        if before[line[-1]] in line:
            raise InputError(f"the product {name} is its own predecessor, through {', '.join(line)}")
        line.append(before[line[-1]])
    return line[1:]


def _look_alikes(table: pl.DataFrame, is_new: Mask, key: str, groups: list[str]) -> list[tuple[str, str]]:
    """Each new one with the one named, or else that whose recent sales are nearest the mean of its group, or of all."""
    if not is_new.any():
        return []
    new, selling = table.filter(is_new), table.drop_nulls("recent")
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
