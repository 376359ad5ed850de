"""Timing a whole command, and its peak memory."""

import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

BRS = str(Path(sys.executable).with_name("brs"))


@dataclass(frozen=True)
class Finished:
    output: str
    seconds: float
    gigabytes: float  # The largest sum over the process and its children, sampled ten times a second.

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(folder: Path, *command: object) -> Finished:
    """Run a command with its `BRS_HOME` in `folder`."""
    environment = {k: v for k, v in os.environ.items() if k not in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI")}
    started, peak = time.perf_counter(), 0
    with (folder / "stdout").open("w+") as output, (folder / "stderr").open("w+") as errors:
        process = psutil.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=errors,
            env=environment | {"BRS_HOME": str(folder / "home")},
        )
        while True:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)])
                )
            try:
                status = process.wait(0.1)
                break
            except psutil.TimeoutExpired:
                pass
    if status:
        raise subprocess.SubprocessError(f"{command} failed:\n{(folder / 'stderr').read_text()}")
    return Finished((folder / "stdout").read_text(), time.perf_counter() - started, peak / 1e9)


def peer(folder: Path, *arguments: object) -> Finished:
    """One of the jobs in `peer_jobs`, in a process of its own."""
    return measure(folder, sys.executable, "-m", "benchmarks.peer_jobs", *arguments)
