"""Steps that several threads may ask for, and that are done once."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from functools import wraps
from typing import Any, TypeVar, cast

from tasks.executors.threads import settle

Step = TypeVar("Step", bound=Callable[..., Any])


def once(step: Step) -> Step:
    """The first caller does a method's work. The others wait for its result, or its error."""

    @wraps(step)
    def shared(self: object, *arguments: Hashable) -> Any:
        mine: Future[Any] = Future()
        first = vars(self).setdefault("_steps", {}).setdefault((step.__name__, *arguments), mine)
        if first is mine:
            settle(mine, lambda: step(self, *arguments))
        return first.result()

    return cast(Step, shared)
