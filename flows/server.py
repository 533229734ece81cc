"""A Prefect server on loopback that cannot outlive the process which needs it."""

import os
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import httpx
from filelock import FileLock
from prefect.settings import PREFECT_API_URL, PREFECT_UI_URL, get_current_settings, temporary_settings

from knnbatch.errors import KnnbatchError, PassingError

_HOST = "127.0.0.1"
_START_SECONDS, _STOP_SECONDS = 300, 10


@contextmanager
def api(port: int | None = None) -> Iterator[str]:
    """The URL of the configured server, else of our own: a full one on `port`, or a temporary one."""
    with ExitStack() as stack:
        if url := get_current_settings().api.url:
            _check(url)
        else:
            url = stack.enter_context(_own_server(port))
            # A temporary server has no pages for the log to point at.
            no_pages: dict[Any, str] = {} if port else {PREFECT_UI_URL: ""}
            stack.enter_context(temporary_settings({PREFECT_API_URL: url, **no_pages}))
        stack.callback(_flush)
        yield url


def _flush() -> None:
    """Send what Prefect still has queued, while the server is there."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogHandler

    APILogHandler().flush()
    EventsWorker.drain_all()


def _check(url: str) -> None:
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise PassingError(
                f"The configured Prefect server, {url}, does not answer: {error}. Start it, or unset "
                "PREFECT_API_URL to let knnbatch start its own."
            )


@contextmanager
def _own_server(port: int | None) -> Iterator[str]:
    settings = get_current_settings()
    settings.home.mkdir(parents=True, exist_ok=True)
    try:
        listener = socket.create_server((_HOST, port or 0))
    except OSError as error:
        raise KnnbatchError(
            f"No Prefect server can start on port {port}: {error.strerror}. Choose another with --port, or "
            "set PREFECT_API_URL to use one that runs already."
        ) from None
    url = f"http://{_HOST}:{listener.getsockname()[1]}/api"
    environment = os.environ | settings.to_environment_variables(exclude_unset=True)
    environment |= {"PREFECT_UI_API_URL": url} if port else {"PREFECT_UI_ENABLED": "0"}
    # Two servers must not migrate one new database at the same time.
    with listener, FileLock(settings.home / "knnbatch-server.lock"):
        # In a session of its own it misses Ctrl-C, and so is there to record how the runs ended.
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(listener.fileno()), "full" if port else "temporary"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[listener.fileno()],
            env=environment,
            start_new_session=True,
        )
        listener.close()
        try:
            _wait_for(server, url)
        except BaseException:
            server.kill()
            server.communicate()
            raise
    try:
        yield url
    finally:
        server.communicate()


def _wait_for(server: "subprocess.Popen[bytes]", url: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.HTTPError):
            httpx.get(f"{url}/health", timeout=5, trust_env=False).raise_for_status()
            return
        time.sleep(0.1)
    raise PassingError("The Prefect server did not start; its own messages are above. Nothing was written.")


def _serve(descriptor: int, is_temporary: bool) -> None:
    """Serve until standard input ends, which it does however the parent dies."""
    import uvicorn
    from prefect.server.api.server import create_app

    def watch() -> None:
        while os.read(0, 1):
            pass
        server.should_exit = True
        time.sleep(_STOP_SECONDS)
        os._exit(1)

    app = create_app(ephemeral=is_temporary, final=True)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=2))
    threading.Thread(target=watch, daemon=True).start()
    server.run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2] == "temporary")
