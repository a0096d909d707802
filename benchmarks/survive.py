#!/usr/bin/env python3
"""Kills a workload's node and worker on this machine's GPU, and checks that it carries on.

Each trial has two nodes that offer the same GPU. The workload is checkpointed twice and
goes some steps further. Then both processes get SIGKILL, and it must print the native digest.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cluster import ROOT, Checkpoint, Cluster, cluster
from measurement import Run, measure
from paced_run import LEASE, PacedRun, kill, paced_run, program
from verdict import markdown

STEPS = 14
WARM_UP_STEPS = 4
BALLAST = """
import sys, torch
free, total = torch.cuda.mem_get_info()
held = torch.empty(max(0, free - total // 10), dtype=torch.uint8, device="cuda")
print(flush=True)
sys.stdin.read()
"""


@dataclass(frozen=True)
class Trial:
    workload: str
    fault: str = "kill"  # or "in-checkpoint" or "full-card"
    deterministic: bool = True


TRIALS = {
    "gpt_train": Trial("gpt_train"),
    "resnet_train": Trial("resnet_train"),
    "llm_decode": Trial("llm_decode"),
    "graph_triton": Trial("graph_triton"),
    "cupy_science": Trial("cupy_science"),
    "jax_train": Trial("jax_train"),
    "in-checkpoint": Trial("resnet_train", "in-checkpoint"),
    "nondeterministic": Trial("atomics_train", deterministic=False),
    "full-card": Trial("gpt_train", "full-card"),
}


@contextlib.contextmanager
def full_card() -> Iterator[None]:
    """Another process takes the GPU's memory until a tenth is left."""
    command = [sys.executable, "-c", BALLAST]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as ballast:
        if ballast.stdout is None or not ballast.stdout.readline():
            raise OSError("the card could not be filled")
        yield


def inject(trial: Trial, run: PacedRun) -> None:
    run.pace.allow(WARM_UP_STEPS)
    with full_card() if trial.fault == "full-card" else contextlib.nullcontext():
        for _ in range(2):
            run.ask("checkpoint")
            run.pace.allow(2)
        pids = run.victims()
        if trial.fault == "in-checkpoint":
            kill_in_checkpoint(run.pool, pids)
        else:
            run.pace.allow(1, meanwhile=lambda: kill(pids))
        run.pace.allow(4)


def kill_in_checkpoint(pool: Cluster, pids: list[int]) -> None:
    """Kills as soon as a checkpoint's first new chunk is in the journal."""
    before = set(pool.folder.glob("**/chunks/*"))
    with pool.start("checkpoint", LEASE) as checkpoint:
        while set(pool.folder.glob("**/chunks/*")) <= before:
            if checkpoint.poll() is not None:
                raise OSError("the checkpoint ended before it could be interrupted")
            time.sleep(0.005)
        kill(pids)


def checkpoint_figures(pool: Cluster) -> list[float]:
    """Of the last checkpoint: the MiB of state and stored, the stall in ms, and the seconds."""
    last = [Checkpoint(0, 0, 0, 0), *pool.checkpoints()][-1]
    sizes = [last.state_bytes >> 20, last.stored_bytes >> 20]
    return [*sizes, round(last.stall_us / 1e3, 1), last.took_ms / 1e3]


def judge(trial: Trial, native: Run, survivor: Run, output: str) -> str:
    if native.failure or survivor.failure:
        return native.failure or survivor.failure or ""
    if "carrying on with node" not in output:
        return "it never moved"
    if trial.deterministic and native.report["digest"] != survivor.report["digest"]:
        return "the digests differ"
    if trial.deterministic == ("not deterministic" in output):
        return "it warned of a difference" if trial.deterministic else "it gave no warning"
    return ""


def attempt(name: str, arguments: argparse.Namespace, scratch: Path) -> list[str]:
    """One row of the table. Its last cell is empty unless the trial failed."""
    trial, folder = TRIALS[name], scratch / name
    folder.mkdir()
    log, timeout_s, problem = folder / "output", arguments.timeout, ""
    with ThreadPoolExecutor() as threads:
        alone = program(trial.workload, STEPS)
        native = threads.submit(measure, [], alone, timeout_s, folder / "native")
        with cluster(folder / name, 2, arguments.logs / "services.log") as pool:
            native.result()
            with paced_run(pool, trial.workload, STEPS, [], timeout_s, log) as run:
                try:
                    inject(trial, run)
                except (OSError, LookupError) as failure:
                    problem = str(failure)
            results = native.result(), run.result.result()
            longest_s = max((step.seconds for step in run.pace.steps[WARM_UP_STEPS:]), default=0)
            figures = [*checkpoint_figures(pool), round(longest_s, 1)]
    output = log.read_text()
    with (arguments.logs / "runs.log").open("a") as runs:
        print(f"\n# {name}", output, file=runs)
    problem = problem or judge(trial, *results, output)
    digests = [str(result.report.get("digest", "none")) for result in results]
    row = [name, *digests, *map(str, figures), problem.partition("\n")[0]]
    print("survive:", json.dumps(row), file=sys.stderr, flush=True)
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", help=f"default: {' '.join(TRIALS)}")
    parser.add_argument("--jobs", type=int, default=1, help="trials at once; this spoils the times")
    parser.add_argument("--timeout", type=float, default=300, help="seconds a run (default: 300)")
    parser.add_argument("--logs", type=Path, default=ROOT / "build/benchmark")
    arguments = parser.parse_args()
    for name in arguments.trials:
        if name not in TRIALS:
            parser.error(f"no trial is named '{name}'; choose from {', '.join(TRIALS)}")
    if arguments.jobs < 1 or not arguments.timeout > 0:
        parser.error("--jobs and --timeout must be positive")
    arguments.logs.mkdir(parents=True, exist_ok=True)

    names = dict.fromkeys(arguments.trials or TRIALS)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as jobs:
        rows = list(jobs.map(lambda name: attempt(name, arguments, Path(scratch)), names))
    heads = ["trial", "native digest", "Yonder digest", "state MiB", "stored MiB", "stall ms"]
    print(markdown([[*heads, "checkpoint s", "longest step s", "problem"], *rows]))
    sys.exit(1 if any(row[-1] for row in rows) else 0)


if __name__ == "__main__":
    main()
