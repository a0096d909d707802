"""Lets a benchmark step through a workload. As a program: pacing.py SOCKET WORKLOAD.

A fast workload would run past a point in its PROGRESS file before anything could be done about it.
"""

import contextlib
import importlib
import runpy
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Pace:
    """The benchmark's end. Steps that are allowed after the workload has ended do nothing."""

    def __init__(self, path: Path, timeout_s: float) -> None:
        self.longest_s = 0.0
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(timeout_s)
        self.listener.bind(str(path))
        self.listener.listen()
        self.workload: socket.socket | None = None

    def allow(self, steps: int, meanwhile: Callable[[], None] = lambda: None) -> None:
        if self.workload is None:
            with self.listener:
                self.workload = self.listener.accept()[0]
        for _ in range(steps):
            started = time.monotonic()
            with contextlib.suppress(ConnectionError):
                self.workload.sendall(b".")
                meanwhile()
                self.workload.recv(1)
            self.longest_s = max(self.longest_s, time.monotonic() - started)

    def release(self) -> None:
        """The workload runs on by itself."""
        (self.workload or self.listener).close()


def main(path: str, workload: str) -> None:
    benchmark = socket.socket(socket.AF_UNIX)
    benchmark.connect(path)
    sys.path.insert(0, str(Path(workload).parent))
    harness: Any = importlib.import_module("harness")
    measure = harness.measure

    def measure_paced(name: str, step: Callable[[int], object], **counts: int) -> None:
        def paced(index: int) -> object:
            with contextlib.suppress(ConnectionError):
                benchmark.recv(1)
            result = step(index)
            with contextlib.suppress(ConnectionError):
                benchmark.sendall(b".")
            return result

        measure(name, paced, **counts)

    harness.measure = measure_paced
    runpy.run_path(workload, run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
