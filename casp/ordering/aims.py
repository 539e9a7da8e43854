"""What each series' order aims at: the run's aim, unless its terms give costs or a rule names it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import polars as pl

from casp.model.arrays import Array, Mask
from casp.model.uncertainty.marginals import Distribution
from casp.options import Objective, Options


@dataclass(frozen=True)
class Aims:
    """Each field is (series,), and NaN where a series has another kind of aim."""

    probability: Array  # the service level or fill rate; with costs, shortage / (shortage + holding)
    is_fill_rate: Mask
    shortage_cost: Array
    holding_cost: Array
    linex: Array

    @classmethod
    def alike(cls, aim: Objective, series: int) -> Self:
        costs = (np.full(series, value, dtype=float) for value in (aim.shortage_cost, aim.holding_cost, aim.linex))
        return cls(np.full(series, aim.probability), np.full(series, aim.fill_rate is not None), *costs)

    @classmethod
    def of_level(cls, service_level: float, series: int) -> Self:
        return cls.alike(Objective(service_level=service_level), series)

    @classmethod
    def of(cls, items: pl.DataFrame, options: Options) -> Self:
        """`items` has each series' product, category and chain, and the costs of its terms.

        Among the rules, one that names a chain beats one that does not; before that, a product beats a category.
        """
        aims = cls.alike(options, len(items))
        shortage, holding = items["shortage_cost"].to_numpy(), items["holding_cost"].to_numpy()
        costed = ~np.isnan(shortage + holding)
        by_costs = cls(shortage / (shortage + holding), ~costed, shortage, holding, np.full(len(items), np.nan))
        aims._overwrite(costed, by_costs.select(costed))
        for rule in sorted(options.overrides, key=lambda r: [x is not None for x in (r.product, r.category, r.chain)]):
            named = rule.model_dump(include={"product", "category", "chain"}, exclude_none=True)
            chosen = np.all([items[column].eq_missing(name).to_numpy() for column, name in named.items()], axis=0)
            aims._overwrite(chosen, cls.alike(rule, 1))
        return aims

    def _overwrite(self, chosen: Mask, other: Self) -> None:
        for field in fields(self):
            getattr(self, field.name)[chosen] = getattr(other, field.name)

    def select(self, rows: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def has_costs(self) -> Mask:
        costed: Mask = ~np.isnan(self.shortage_cost)
        return costed

    def order_up_to(self, demand: Distribution) -> tuple[Array, Self]:
        """The amount to have for this demand, and these aims with a linex turned into the service level it gives."""
        amount, level = demand.quantile(self.probability), self.probability.copy()
        if (chosen := ~np.isnan(self.linex)).any():
            part = demand.select(chosen)
            amount[chosen] = part.linex(self.linex[chosen])
            level[chosen] = part.probability_up_to(amount[chosen])
        return amount, replace(self, probability=level)
