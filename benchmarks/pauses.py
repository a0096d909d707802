#!/usr/bin/env python3
"""Times how long a workload stands still for a migration, a failover, and one with a standby.

Three nodes offer this machine's GPU. A pause is what the steps around the event took beyond
their median. Both runs must print the native digest.
"""

import argparse
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import ROOT, Cluster, cluster
from measurement import measure
from paced_run import LEASE, PacedRun, kill, paced_run, program
from verdict import markdown

STEPS = 160
SETTLING_STEPS = 15
REPLAYED_STEPS = 10


def pause(run: PacedRun, event: Callable[[], None]) -> list[str]:
    """The usual step in ms, and the pause and the longest step in seconds."""
    usual = statistics.median(step.seconds for step in run.pace.steps[-REPLAYED_STEPS:])
    first = len(run.pace.steps)
    event()
    run.pace.allow(5)
    seconds = [step.seconds for step in run.pace.steps[first:]]
    lost = sum(max(0.0, each - usual) for each in seconds)
    return [f"{usual * 1e3:.1f}", f"{lost:.2f}", f"{max(seconds):.2f}"]


def migrate(run: PacedRun) -> None:
    with run.pool.start("migrate", LEASE) as command:
        while command.poll() is None:
            run.pace.allow(1)
    if command.returncode != 0:
        raise OSError("yonder migrate failed")


def lose_node(run: PacedRun) -> None:
    pids = run.victims()
    run.pace.allow(1, meanwhile=lambda: kill(pids))


def read_rate(pool: Cluster, done: Callable[[], bool]) -> str:
    """The journal's own count of what it served, over the time in which that rose by megabytes."""
    total, seconds = 0.0, 0.0
    before = (time.monotonic(), pool.journal_metric("yonder_journal_read_bytes_total"))
    while not done():
        time.sleep(0.1)
        now = (time.monotonic(), pool.journal_metric("yonder_journal_read_bytes_total"))
        if now[1] - before[1] > 1 << 20:
            total, seconds = total + now[1] - before[1], seconds + now[0] - before[0]
        before = now
    return f"{total / 1e9:.1f} GB read in {seconds:.1f} s"


def last_restore(pool: Cluster) -> str:
    found = re.findall(r"restored (\d+) bytes in (\d+) ms", "\n".join(pool.log_lines(by_time=True)))
    return f"{int(found[-1][0]) >> 20} MiB restored in {found[-1][1]} ms" if found else ""


def without_standby(run: PacedRun) -> list[list[str]]:
    run.pace.allow(SETTLING_STEPS)
    # The first cut also lists the modules' globals, which a long run has long done.
    run.ask("checkpoint")
    run.pace.allow(REPLAYED_STEPS)
    rows = [["migration", *pause(run, lambda: migrate(run)), last_restore(run.pool)]]
    run.ask("checkpoint")
    run.pace.allow(REPLAYED_STEPS)
    with ThreadPoolExecutor() as threads:
        ended: list[bool] = []
        rate = threads.submit(read_rate, run.pool, lambda: bool(ended))
        try:
            figures = pause(run, lambda: lose_node(run))
        finally:
            ended.append(True)
        return [*rows, [f"failover, {REPLAYED_STEPS} steps to replay", *figures, rate.result()]]


def with_standby(run: PacedRun) -> list[list[str]]:
    run.pace.allow(4 * SETTLING_STEPS)
    state = run.lease()["standby"]["state"]
    if state != "following":
        raise OSError(f"the standby is {state}")
    return [["failover with --standby", *pause(run, lambda: lose_node(run)), ""]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", default="gpt_train")
    parser.add_argument("--timeout", type=float, default=200, help="seconds a run (default: 200)")
    parser.add_argument("--logs", type=Path, default=ROOT / "build/benchmark")
    arguments = parser.parse_args()
    arguments.logs.mkdir(parents=True, exist_ok=True)
    workload, timeout_s, log = arguments.workload, arguments.timeout, arguments.logs / "pauses.log"

    rows, results = [], []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as threads:
        native = threads.submit(measure, [], program(workload, STEPS), timeout_s, log)
        with cluster(Path(scratch) / "pauses", 3, arguments.logs / "services.log") as pool:
            results.append(native.result())
            for trial, options in ((without_standby, []), (with_standby, ["--standby"])):
                with paced_run(pool, workload, STEPS, options, timeout_s, log) as run:
                    rows += trial(run)
                    print("pauses:", rows, file=sys.stderr, flush=True)
                results.append(run.result.result())
    print(markdown([["event", "usual step ms", "pause s", "longest step s", "state"], *rows]))
    digests = [result.failure or result.report["digest"] for result in results]
    print("digests:", *digests)
    sys.exit(0 if len(set(digests)) == 1 and not results[0].failure else 1)


if __name__ == "__main__":
    main()
