"""The Prefect server whose database is under `BRS_HOME`. It always asks for a secret.

Without one, any web page that the user visits could start a run on it.
"""

import os
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from brs.deployments.child import HOST, Server, free_port, serve
from brs.errors import InputError
from brs.files import atomic_path
from brs.home import PRIVATE, home, home_folder
from brs.tasks.remote import check_reachable

HEALTH = "/api/health"


def secret_file() -> Path:
    path = home_folder("prefect") / "secret"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with atomic_path(path, mode=0o600) as scratch:
                scratch.write_text(f"brs:{secrets.token_urlsafe(24)}")
    return path


@contextmanager
def alone(name: str, refusal: str) -> Iterator[None]:
    """Hold a lock that only one command per `BRS_HOME` may have, or refuse to start."""
    try:
        held = FileLock(home_folder("prefect") / f"{name}.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(refusal) from None
    with held:
        yield


@contextmanager
def lasting_server(port: int) -> Iterator[Server]:
    """A server with its UI, which training runs use for as long as it is up."""
    folder = home_folder("prefect")
    settings = {
        "PREFECT_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "3",
    }
    with ExitStack() as stack:
        taken = f"`brs ui` or `brs up` is already running for {folder.parent}: {_lasting_url(folder)}"
        stack.enter_context(alone("running", taken))
        (folder / "url").unlink(missing_ok=True)
        with FileLock(folder / "start.lock"):
            server = stack.enter_context(_serve(port, settings, "server.log"))
            server.wait_until_ready(HEALTH)
        with atomic_path(folder / "url") as scratch:
            scratch.write_text(server.url)
        stack.callback((folder / "url").unlink, missing_ok=True)
        yield server


@contextmanager
def prefect_api() -> Iterator[Callable[[], None]]:
    """Point this process at a Prefect server: the one named, the lasting one, or else a temporary one.

    Enter this before importing Prefect, which reads its environment once. It yields a function that waits
    until the server answers, so that the caller's imports can overlap the server's start.
    """
    if use_running_server():
        yield lambda: None
        return
    folder = home_folder("prefect")
    temporary = {
        "PREFECT_UI_ENABLED": "0",
        "PREFECT__SERVER_EPHEMERAL": "1",  # No scheduler or other loops.
        "PREFECT__SERVER_FINAL": "1",
        "PREFECT_API_BLOCKS_REGISTER_ON_START": "0",
    }
    # A server migrates its database as it starts, so servers start one at a time.
    with (
        FileLock(folder / "start.lock") as starting,
        _serve(free_port(), temporary, "temporary.log") as server,
    ):

        def wait() -> None:
            server.wait_until_ready(HEALTH)
            starting.release()

        os.environ.update(_client_environment(server.url))
        yield wait


def use_running_server() -> bool:
    """Point this process at the server that is named or at the lasting one, if there is either."""
    folder = home() / "prefect"
    if named_server():
        check_reachable("PREFECT_API_URL")
    elif folder.exists() and (url := _lasting_url(folder)):
        os.environ.update(_client_environment(url))
    return bool(os.environ.get("PREFECT_API_URL"))


def named_server() -> str:
    """Return the API's URL in the environment, or else in Prefect's active profile or prefect.toml."""
    if "PREFECT_API_URL" not in os.environ:
        profiles = Path(os.environ.get("PREFECT_HOME", "~/.prefect"), "profiles.toml").expanduser()
        files = [os.environ.get("PREFECT_PROFILES_PATH") or profiles, "prefect.toml"]
        url = ""
        if any(Path(file).is_file() for file in files):
            # In another process: once imported here, Prefect would miss the settings for our own server.
            ask = "from prefect.settings import get_current_settings as s; print(s().api.url or '')"
            url = subprocess.run(
                [sys.executable, "-P", "-c", ask], capture_output=True, text=True
            ).stdout.strip()
        if url and url != f"{_lasting_url(home_folder('prefect'))}/api":
            os.environ["PREFECT_API_URL"] = url
    return os.environ.get("PREFECT_API_URL", "")


def is_own_server() -> bool:
    return os.environ.get("PREFECT_API_URL") == f"{_lasting_url(home_folder('prefect'))}/api"


def _lasting_url(folder: Path) -> str | None:
    # The lock dies with its holder, so the secret is never sent to whoever has taken over a stale port.
    try:
        with FileLock(folder / "running.lock", timeout=0):
            return None
    except Timeout:
        return (folder / "url").read_text() if (folder / "url").exists() else None


def _client_environment(url: str) -> dict[str, str]:
    direct = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), HOST]))
    return PRIVATE | {
        "PREFECT_HOME": str(home_folder("prefect")),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_API_AUTH_STRING": secret_file().read_text(),
        "no_proxy": direct,
    }


@contextmanager
def _serve(port: int, settings: dict[str, str], log: str) -> Iterator[Server]:
    url = f"http://{HOST}:{port}"
    environment = _client_environment(url) | settings
    environment |= {
        "PREFECT_SERVER_API_AUTH_STRING": environment["PREFECT_API_AUTH_STRING"],
        "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": url,
        # In memory, a lease would be lost with the server, and its run's slot would stay taken for ever.
        "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
    }
    arguments = ["--factory", "brs.deployments.prefect_app:create_app", "--log-level", "warning"]
    with serve("uvicorn", arguments, port, environment, home_folder("prefect") / log) as server:
        yield server
