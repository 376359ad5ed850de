"""Child processes, such as servers on loopback, that cannot outlive their parent."""

import http.client
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from brs.errors import InputError, RunFailed

HOST = "127.0.0.1"
START_SECONDS = 180
STOP_SECONDS = 10


@dataclass(frozen=True)
class Child:
    process: subprocess.Popen[bytes]
    log: Path

    def check(self) -> None:
        if self.process.poll() is not None:
            raise RunFailed(f"A process that brs started has stopped. See {self.log}.")


@dataclass(frozen=True)
class Server(Child):
    port: int

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def wait_until_ready(self, health: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with (
                suppress(OSError),
                closing(http.client.HTTPConnection(HOST, self.port, timeout=5)) as connection,
            ):
                connection.request("GET", health)
                if connection.getresponse().status == 200:
                    return
            time.sleep(0.05)
        raise RunFailed(f"The server for {self.url} did not start. Is the disk full? See {self.log}.")


def free_port(wanted: int = 0, *, exactly: bool = False) -> int:
    """The wanted port if it is free, or else any free one unless `exactly` that one is needed."""
    with socket.socket() as probe:
        if os.name == "posix":
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, wanted))
        except (OSError, OverflowError) as error:
            if exactly:
                raise InputError(f"Port {wanted} cannot be used: {error}.") from None
            probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


@contextmanager
def serve(
    module: str, arguments: Sequence[str], port: int, environment: Mapping[str, str], log: Path
) -> Iterator[Server]:
    with spawn(
        module, [*arguments, "--host", HOST, "--port", str(port)], environment, log, log.parent
    ) as child:
        yield Server(child.process, log, port)


@contextmanager
def spawn(
    module: str,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    log: Path,
    folder: Path | None = None,
) -> Iterator[Child]:
    """Start `python -m module` without waiting for it, and stop it and its children after the block."""
    if os.name != "posix":
        raise InputError("brs starts its servers on Linux and macOS only. On Windows, run it under WSL.")
    command = [sys.executable, "-P", "-m", __name__, module, *arguments]
    if log.exists():
        log.replace(log.with_suffix(".previous.log"))  # After a crash, it says why.
    with log.open("wb") as output:
        # In a session of its own it misses Ctrl-C, and so is still there to record an interrupted run.
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            env={**os.environ, **environment},
            cwd=folder,
            start_new_session=True,
        )
    try:
        yield Child(process, log)
    finally:
        assert process.stdin is not None
        killed = process.poll() is not None
        process.stdin.close()
        process.wait()
        _end_group(process.pid, killed=killed)


def _end_group(group: int, *, killed: bool) -> None:
    """Wait for the child's own children, which have not been told to stop if it was `killed`."""
    deadline = time.monotonic() + STOP_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM if killed else 0)
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)


def _stop_with_parent() -> None:
    """Standard input ends when the parent closes it, and also when the parent is killed."""
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    sys.argv = sys.argv[1:]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
