"""A workload on a cluster, which goes a step at a time."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import ROOT, YONDER, Cluster
from measurement import Run, measure
from pacing import Pace

LEASE = "paced"


def program(workload: str, steps: int, pace: Path | None = None) -> list[str]:
    pacer = [] if pace is None else [str(ROOT / "benchmarks/pacing.py"), str(pace)]
    source = str(ROOT / f"benchmarks/workloads/{workload}.py")
    return ["env", f"STEPS={steps}", sys.executable, *pacer, source]


@dataclass(frozen=True)
class PacedRun:
    pool: Cluster
    pace: Pace
    result: Future[Run]

    def lease(self) -> dict[str, Any]:
        return self.pool.get("leases")[0]

    def ask(self, command: str) -> None:
        """Runs a command of the CLI on the lease, while the workload takes no step."""
        if self.pool.start(command, LEASE).wait() != 0:
            raise OSError(f"yonder {command} failed")

    def victims(self) -> list[int]:
        """The processes of its worker and that worker's node."""
        worker = self.lease()["workers"][0]
        nodes = self.pool.get("nodes")
        return [worker["pid"], next(node["pid"] for node in nodes if node["id"] == worker["node"])]


def kill(pids: list[int]) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@contextlib.contextmanager
def paced_run(
    pool: Cluster, workload: str, steps: int, options: list[str], timeout_s: float, log: Path
) -> Iterator[PacedRun]:
    """When the block ends, the workload runs on by itself and is waited for."""
    socket = pool.folder / "pace"
    socket.unlink(missing_ok=True)
    pace = Pace(socket, timeout_s)
    # The launcher is logged, so the token stays in the cluster's own file.
    script = f'. "$0/env" && YONDER_LEASE={LEASE} exec "$@"'
    launcher = ["sh", "-c", script, str(pool.folder), YONDER, "run", *options, "--"]
    with ThreadPoolExecutor() as threads:
        result = threads.submit(measure, launcher, program(workload, steps, socket), timeout_s, log)
        try:
            yield PacedRun(pool, pace, result)
        finally:
            pace.release()
