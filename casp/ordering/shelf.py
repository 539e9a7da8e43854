"""Stock run down paths of demand, week by week. The policy, the projections and the replay all use this one step."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Paths = NDArray[np.floating[Any]]  # (series, paths), or (series, 1) where all paths agree
ROUNDING = 1e-5  # of a series' scale: paths are in single precision


def column(values: NDArray[Any]) -> Paths:
    return values[:, None].astype(np.float32)


@dataclass
class Shelf:
    """The oldest stock sells first, so what is older than its shelf life is whatever exceeds the later deliveries."""

    stock: Paths  # below 0 if customers are waiting
    recent: list[Paths]  # the deliveries that are still good, oldest first
    shelf_life: int | None
    back_orders: bool

    @classmethod
    def holding(cls, on_hand: Paths, shelf_life: int | None, *, back_orders: bool) -> Self:
        """Stock on hand is taken to have come a week ago."""
        return cls(on_hand, [np.maximum(on_hand, 0)], shelf_life, back_orders)

    def trade(self, delivered: Paths, demand: Paths) -> tuple[Paths, Paths | None]:
        """One week: the units short at its end, lost or waiting, and those thrown away, if any can be."""
        left = self.stock + delivered - demand
        kept = np.maximum(left, 0)
        short, waste = kept - left, None
        if self.shelf_life is not None:
            self.recent = [*self.recent, delivered][max(len(self.recent) + 2 - self.shelf_life, 0) :]
            waste = np.maximum(kept - sum(self.recent), 0)
            kept, left = kept - waste, left - waste
        self.stock = left if self.back_orders else kept
        return short, waste

    @property
    def on_hand(self) -> Paths:
        return np.maximum(self.stock, 0) if self.back_orders else self.stock
