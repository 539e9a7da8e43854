"""Point this process's Prefect client at a server, quietly."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from casp.errors import InputError
from tasks.prefect_server.address import LOOPBACK, Address
from tasks.prefect_server.internals import has_settings, reload_settings, send_queued
from tasks.prefect_server.launch import NO_ANALYTICS

FLUSH_SECONDS = 30


def quieten_prefect() -> None:
    """Call before Prefect is imported. Its log lines then go to the run's page only."""
    os.environ.update(NO_ANALYTICS, PREFECT_SERVER_EPHEMERAL_ENABLED="false")
    if not os.environ.get("PREFECT_DEBUG_MODE"):
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        os.environ.setdefault("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
    warnings.filterwarnings("ignore", "Failed to create the Prefect home directory")
    # A company's proxy can neither reach our loopback server nor be shown its password.
    direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    if direct != "*":
        os.environ.update(dict.fromkeys(("no_proxy", "NO_PROXY"), f"{direct},{LOOPBACK}" if direct else LOOPBACK))


def configured_url() -> str | None:
    """The server that the user chose by any of Prefect's means: environment, profile, prefect.toml or .env."""
    if not has_settings():
        return None
    from prefect.settings import get_current_settings

    return get_current_settings().api.url


@contextmanager
def connected_to(address: Address, **defaults: str) -> Iterator[None]:
    """Use one of our servers, in this process and in those that it starts."""
    defaults["PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED"] = "false"
    environment = {name: value for name, value in defaults.items() if name not in os.environ} | address.environment
    before = {name: os.environ[name] for name in environment if name in os.environ}
    os.environ.update(environment)
    reload_settings()
    try:
        yield
    finally:
        for name in environment:
            del os.environ[name]
        os.environ.update(before)


def check_server(url: str) -> None:
    """Say at once, and plainly, if the configured server is down or refuses us."""
    import httpx
    from prefect.client.orchestration import get_client
    from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings

    server = f"The Prefect server at {without_password(url)}"
    try:
        with (
            temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}),
            get_client(sync_client=True, httpx_settings={"timeout": httpx.Timeout(60, connect=5)}) as client,
        ):
            client.request("POST", "/flows/count")
    except httpx.HTTPStatusError as error:
        status = error.response.status_code
        if status in (401, 403):
            raise InputError(f"{server} refused the login. Check PREFECT_API_AUTH_STRING or PREFECT_API_KEY.") from None
        raise InputError(f"{server} answered with HTTP {status}. PREFECT_API_URL usually ends in /api.") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise InputError(
            f"{server} does not answer ({error}). Start it, or unset PREFECT_API_URL (in the environment or your "
            "Prefect profile) and casp will start a server for the run."
        ) from None


def without_password(url: str) -> str:
    credentials, at, _ = urlsplit(url).netloc.rpartition("@")
    return url.replace(credentials + at, "", 1)


@contextmanager
def flushing() -> Iterator[None]:
    """On leaving, send the task runs and log lines that Prefect still holds in background queues."""
    try:
        yield
    finally:
        send_queued(FLUSH_SECONDS)
