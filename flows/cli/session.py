"""Give a command the Prefect server that will record its run."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from tasks.workspace import Workspace


@contextmanager
def prefect_session(workspace: Workspace) -> Iterator[None]:
    """Use the configured server, or this workspace's `casp serve`, or else start one for the length of the block.

    A new server is not waited for, and Prefect is imported only if it has settings to read. Import flows inside the
    block: Prefect reads its logging settings on import, and the server starts meanwhile.
    """
    from tasks.prefect_server import client
    from tasks.prefect_server.address import ServerHome
    from tasks.prefect_server.launch import own_server

    client.quieten_prefect()
    home = ServerHome(workspace)
    url, serving = client.configured_url(), home.announced()
    with ExitStack() as stack:
        if url and not (serving and serving.is_at(url)):
            client.check_server(url)
        else:
            address = serving or stack.enter_context(own_server(home)).address
            stack.enter_context(client.connected_to(address, **home.client_settings, PREFECT_UI_URL=home.ui_url()))
        with client.flushing():
            yield
