"""Lets a benchmark step through a workload. As a program: pacing.py SOCKET WORKLOAD.

A fast workload would run past a point in its PROGRESS file before anything could be done about it.
"""

import contextlib
import importlib
import runpy
import socket
import struct
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

STEP = struct.Struct("dd")


class Step(NamedTuple):
    """As the workload timed it, by the machine's monotonic clock."""

    started: float
    seconds: float


class Pace:
    """The benchmark's end. It raises OSError if the workload has ended."""

    def __init__(self, path: Path, timeout_s: float) -> None:
        self.steps: list[Step] = []
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.settimeout(timeout_s)
        self.listener.bind(str(path))
        self.listener.listen()
        self.workload: socket.socket | None = None

    def allow(self, steps: int, meanwhile: Callable[[], None] = lambda: None) -> None:
        for _ in range(steps):
            self.allow_ahead(1)
            meanwhile()
            self.collect(1)

    def allow_ahead(self, steps: int) -> None:
        self.connection().sendall(b"." * steps)

    def collect(self, steps: int) -> None:
        for _ in range(steps):
            answer = self.connection().recv(STEP.size, socket.MSG_WAITALL)
            if len(answer) < STEP.size:
                raise OSError("the workload has ended")
            self.steps.append(Step(*STEP.unpack(answer)))

    def connection(self) -> socket.socket:
        if self.workload is None:
            with self.listener:
                self.workload = self.listener.accept()[0]
        return self.workload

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
            started = time.monotonic()
            result = step(index)
            with contextlib.suppress(ConnectionError):
                benchmark.sendall(STEP.pack(started, time.monotonic() - started))
            return result

        measure(name, paced, **counts)

    harness.measure = measure_paced
    runpy.run_path(workload, run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
