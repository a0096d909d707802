#!/usr/bin/env python3
"""Measures what the journal and its checkpoints add to a workload's mean step.

The protected run lies between two with --no-journal, on one cluster. Its steps are also divided
into those that ran while a checkpoint was being stored, and the rest.
"""

import argparse
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from cluster import ROOT, Checkpoint, Cluster, cluster
from paced_run import paced_run
from pacing import Step
from verdict import markdown

WARM_UP_STEPS = 3


@dataclass
class Record:
    steps: list[Step] = field(default_factory=list)
    # When each checkpoint was seen to have ended.
    checkpoints: list[tuple[float, Checkpoint]] = field(default_factory=list)

    def is_storing(self, step: Step) -> bool:
        return any(
            ended - checkpoint.took_ms / 1e3 - 1 <= step.started <= ended
            for ended, checkpoint in self.checkpoints
        )


def record(pool: Cluster, steps: int, options: list[str], arguments: argparse.Namespace) -> Record:
    made, log = Record(), arguments.logs / "protection.log"
    with paced_run(pool, arguments.workload, steps, options, arguments.timeout, log) as run:
        run.pace.allow(WARM_UP_STEPS)
        run.pace.allow_ahead(steps)
        while len(run.pace.steps) < WARM_UP_STEPS + steps:
            run.pace.collect(min(5, WARM_UP_STEPS + steps - len(run.pace.steps)))
            found = [] if options else pool.checkpoints()
            for checkpoint in found[len(made.checkpoints) :]:
                made.checkpoints.append((time.monotonic(), checkpoint))
    failure = run.result.result().failure
    if failure:
        raise OSError(f"the workload {failure}")
    made.steps = run.pace.steps[WARM_UP_STEPS:]
    return made


def row(name: str, steps: list[Step]) -> list[str]:
    times = [step.seconds * 1e3 for step in steps] or [0.0]
    figures = (statistics.mean(times), statistics.median(times), max(times))
    return [name, str(len(steps)), *(f"{figure:.2f}" for figure in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workload", default="gpt_train")
    parser.add_argument("--steps", type=int, default=4200, help="of the protected run")
    parser.add_argument("--baseline-steps", type=int, default=400)
    parser.add_argument("--timeout", type=float, default=900, help="seconds a run (default: 900)")
    parser.add_argument("--logs", type=Path, default=ROOT / "build/benchmark")
    arguments = parser.parse_args()
    arguments.logs.mkdir(parents=True, exist_ok=True)

    with (
        tempfile.TemporaryDirectory() as scratch,
        cluster(Path(scratch) / "protection", 1, arguments.logs / "services.log") as pool,
    ):
        before = record(pool, arguments.baseline_steps, ["--no-journal"], arguments)
        protected = record(pool, arguments.steps, [], arguments)
        lapses = [line for line in pool.log_lines() if "unprotected" in line]
        after = record(pool, arguments.baseline_steps, ["--no-journal"], arguments)
    with (arguments.logs / "steps.txt").open("w") as output:
        for step in (*before.steps, *protected.steps, *after.steps):
            print(
                f"{step.started:.3f} {step.seconds:.5f} {protected.is_storing(step)}", file=output
            )
    rows = [
        ["run", "steps", "mean ms", "median ms", "longest ms"],
        row("no journal, before", before.steps),
        row("protected", protected.steps),
        row("  while storing", [step for step in protected.steps if protected.is_storing(step)]),
        row("  otherwise", [step for step in protected.steps if not protected.is_storing(step)]),
        row("no journal, after", after.steps),
    ]
    print(markdown(rows))
    for _, each in protected.checkpoints:
        sizes = f"{each.state_bytes >> 20} MiB, {each.stored_bytes >> 20} stored"
        print(f"{sizes}, stall {each.stall_us} us, took {each.took_ms} ms")
    print(*lapses or ["protected throughout"], sep="\n")
    sys.exit(1 if lapses else 0)


if __name__ == "__main__":
    main()
