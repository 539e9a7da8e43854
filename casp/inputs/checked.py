"""A run's inputs, checked against their declarations and against the sales."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Self

import polars as pl

from casp.errors import InputError
from casp.inputs.columns import check_unique, check_weekday, listing, row_in_words, typed
from casp.inputs.files import FILES, ID, LIFE_CYCLE, InputFile, needed
from casp.inputs.rules import FAULTS
from casp.model.hierarchy import STORE, TOTAL, UNASSIGNED, WEIGHTED, chain_level


@dataclass(frozen=True)
class Sold:
    """The stores and products that have sales, and the last week of them."""

    stores: pl.Series
    products: pl.Series
    origin: date


@dataclass(frozen=True)
class Inputs:
    """`stores` and `products` have a row, in order, for each that has sales, or is described as new.

    Every frame has all the columns that `FILES` declares for it, and only rows about those stores and products.
    """

    origin: date  # the last week of sales
    stores: pl.DataFrame  # store, the levels, start_date, end_date and look_alike
    products: pl.DataFrame
    files: Mapping[str, pl.DataFrame]  # the others of `FILES` that were given
    notes: tuple[str, ...]

    @classmethod
    def checked(
        cls,
        given: Mapping[str, pl.DataFrame | None],
        sold: Sold,
        drivers: Sequence[str] = (),
        words: Sequence[str] = (),
    ) -> Self:
        """`given` holds `stores` and any of `FILES`. `words` are those of the `drivers` that hold words."""
        fitting = _Fitting(sold)
        stores, products = fitting.stores(given.get("stores")), fitting.products(given.get("products"))
        fitting.learn_names(stores, products)
        files = {
            name: fitting.rows(name, FILES[name].with_drivers(drivers, words=words), frame)
            for name, frame in given.items()
            if name not in ("stores", "products") and frame is not None
        }
        if "plan" in files:
            files["plan"] = fitting.plan(files["plan"], drivers)
        return cls(sold.origin, stores, products, files, tuple(fitting.notes))

    def get(self, name: str) -> pl.DataFrame | None:
        return self.files.get(name)

    @property
    def levels(self) -> pl.DataFrame:
        """Every store with its unit at each level."""
        return self.stores.drop(*LIFE_CYCLE)

    def of_products(self, products: pl.Series) -> Self:
        """What a batch of these products needs. `stores` and `products` stay whole."""
        ours = pl.col("product").is_in(products.cast(pl.String).implode()).fill_null(True)
        files = {name: rows.filter(ours) if FILES[name].by_product else rows for name, rows in self.files.items()}
        return replace(self, files=files)


@dataclass
class _Fitting:
    """Fits frames to the sales, and notes what it leaves out."""

    sold: Sold
    names: dict[str, pl.Series] = field(default_factory=dict)  # by column, the ids that a row may name
    notes: list[str] = field(default_factory=list)

    def stores(self, given: pl.DataFrame | None) -> pl.DataFrame:
        if given is None or given.is_empty():
            given = self.sold.stores.to_frame(STORE)
        levels = [column for column in given.columns if column not in (STORE, *LIFE_CYCLE)]
        if taken := {TOTAL, WEIGHTED} & set(levels):
            raise InputError(f"a level cannot be called {taken.pop()!r}: that name is taken")
        file = InputFile("stores", "", {STORE: needed(ID)} | dict.fromkeys(levels, ID) | LIFE_CYCLE, (STORE,))
        listed = self._by_itself("stores", file, given.unique(maintain_order=True))
        if levels and len(strays := self.sold.stores.filter(~self.sold.stores.is_in(listed[STORE].implode()))):
            self.notes.append(f"Not in the list of stores, and so counted under {UNASSIGNED}: {listing(strays)}.")
        return _selling_or_starting(listed, self.sold.stores.to_frame(STORE))

    def products(self, given: pl.DataFrame | None) -> pl.DataFrame:
        selling = self.sold.products.to_frame("product")
        listed = self._by_itself("products", FILES["products"], selling if given is None else given)
        if len(strays := selling.join(listed, on="product", how="anti")["product"]):
            if len(strays) == len(selling) and len(listed):
                raise InputError(f"the products name none that has sales: they have {listing(listed['product'])}")
            self.notes.append(f"Not in the list of products: {listing(strays)}.")
        return _selling_or_starting(listed, selling)

    def learn_names(self, stores: pl.DataFrame, products: pl.DataFrame) -> None:
        level = chain_level(stores.drop(*LIFE_CYCLE))
        chains = stores[level].fill_null(UNASSIGNED) if level in stores else pl.Series(dtype=pl.String)
        # Without chains, the one depot is that of all stores.
        self.names = {STORE: stores[STORE], "chain": chains, "depot": chains.clone().append(pl.Series([TOTAL]))}
        self.names |= {column: products[column] for column in ("product", "category", "supplier")}

    def rows(self, name: str, file: InputFile, given: pl.DataFrame) -> pl.DataFrame:
        """The rows about known stores and products; a null stands for all of them."""
        frame = self._by_itself(name, file, given)
        if "week" in frame:
            check_weekday(file.title, frame["week"], self.sold.origin)
        for column in (column for column in self.names if column in FILES[name].columns):
            known = pl.col(column).is_in(self.names[column].implode()).fill_null(True)
            if len(unknown := frame.filter(~known)[column].unique()):
                if (frame := frame.filter(known)).is_empty():
                    raise InputError(f"{file.title} names no {column} that has sales: it has {listing(unknown)}")
                self.notes.append(f"Left out of {file.title}, as a {column} with no sales: {listing(unknown)}.")
        return frame

    def plan(self, plan: pl.DataFrame, drivers: Sequence[str]) -> pl.DataFrame:
        """The coming weeks' rows, and the closures of past weeks, which last until they are ended."""
        if plan.select(pl.all_horizontal(pl.col("closed", *drivers).is_null().all())).item() and len(plan):
            raise InputError(f"the plan says nothing: it needs a column among {', '.join(['closed', *drivers])}")
        coming = pl.col("week") > self.sold.origin
        plan = plan.filter(coming | pl.col("closed").is_not_null())
        plan = plan.with_columns(pl.when(coming).then(pl.col(driver)) for driver in drivers)
        if plan.filter(coming).is_empty():
            self.notes.append(f"The plan has no week after {self.sold.origin}, the last week of sales.")
        elif absent := [driver for driver in drivers if plan[driver].is_null().all()]:
            self.notes.append(f"The plan gives no {' or '.join(absent)}, so regular values are assumed.")
        return plan

    def _by_itself(self, name: str, file: InputFile, given: pl.DataFrame) -> pl.DataFrame:
        frame = typed(file.title, given, file.columns)
        check_unique(file.title, frame, file.key)
        for fault, problem in FAULTS.get(name, ()):
            if len(wrong := frame.filter(fault)):
                where = row_in_words(wrong, file.key or ("week", "product"))
                raise InputError(f"{file.title}: the row for {where} {problem}")
        if unused := [column for column in given.columns if column not in file.columns]:
            self.notes.append(f"Columns of {file.title} that are not used: {', '.join(unused)}.")
        return frame


def _selling_or_starting(listed: pl.DataFrame, selling: pl.DataFrame) -> pl.DataFrame:
    (key,) = selling.columns
    starting = listed.filter(pl.any_horizontal(pl.col("^(start_date|predecessor|look_alike)$").is_not_null()))
    return pl.concat([selling, starting.select(key)]).unique().join(listed, on=key, how="left").sort(key)
