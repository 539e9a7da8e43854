"""Begin a command's work while it is still importing Prefect, and its server is still starting. Light to import."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tasks.executors.threads import meanwhile
from tasks.runs.request import RunRequest


@contextmanager
def head_start(request: RunRequest) -> Iterator[None]:
    """Within the block, `open_work` finds this request's work under way."""
    from tasks.runs.gathering import Gathering

    with ExitStack() as threads, ExitStack() as resources:
        gathering = Gathering(request, resources)
        threads.enter_context(meanwhile(gathering.do_all))
        from tasks.runs.work import Work, begun  # The model is imported meanwhile.

        threads.callback(begun.clear)
        begun.append(Work(gathering, resources))
        threads.enter_context(meanwhile(begun[0].do_all))
        yield
