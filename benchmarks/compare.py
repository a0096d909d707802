#!/usr/bin/env python3
"""Runs each workload natively and through Yonder, on this machine's GPU.

A round is one native run, and then one in each setup. Prints the step times, their ratios and the
digests. Fails if a run fails, if digests differ, if a journaled lease was not protected, or if a
process of a Yonder run loaded NVIDIA's libcuda or libnvidia-ml.
"""

import argparse
import dataclasses
import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster import ROOT, YONDER, Cluster, cluster
from measurement import Run, measure
from setups import Setup, add_setup_options, chosen_setups
from verdict import CALL_COSTS, Comparison, tables, was_protected

OWN_LIBRARIES = (ROOT / "build/lib").resolve()
SOURCES = ROOT / "benchmarks/workloads"
WORKLOADS = [
    "gpt_train",
    "resnet_train",
    "llm_decode",
    "graph_triton",
    "cupy_science",
    "jax_train",
    CALL_COSTS,
]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"default: {' '.join(WORKLOADS)}")
    parser.add_argument("--repeats", type=int, default=3, help="rounds (default: 3)")
    add_setup_options(parser)
    parser.add_argument("--timeout", type=float, default=180, help="seconds a run (default: 180)")
    parser.add_argument(
        "--logs", type=Path, default=ROOT / "build/benchmark", help="default: build/benchmark"
    )
    parser.add_argument("--relay", action="store_true", help="go through the gateway")
    parser.add_argument("--stats", action="store_true", help="add the calls' counts to runs.log")
    arguments = parser.parse_args()
    for workload in arguments.workloads:
        if workload not in WORKLOADS:
            parser.error(f"no workload is named '{workload}'; choose from {', '.join(WORKLOADS)}")
    if arguments.repeats < 1 or not arguments.timeout > 0:
        parser.error("--repeats and --timeout must be positive")
    if arguments.simulate and arguments.workloads != [CALL_COSTS]:
        parser.error(f"the simulator runs only {CALL_COSTS}, so name that")
    arguments.setups = chosen_setups(parser, arguments)
    return arguments


def describe_card() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        name, driver = subprocess.check_output(query, text=True).splitlines()[0].rsplit(", ", 1)
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"compare: the native runs need an NVIDIA GPU, and nvidia-smi failed: {failure}")
    return f"{name}, driver {driver}"


def prepare(workload: str, scratch: Path, simulate: bool) -> list[str]:
    """The workload's command line. Compiles it if need be."""
    if workload != CALL_COSTS:
        return [sys.executable, str(SOURCES / f"{workload}.py")]
    source, program = str(SOURCES / f"{workload}.cu"), str(scratch / workload)
    architecture = "-arch=compute_75" if simulate else "-arch=native"
    subprocess.run(["nvcc", "-O2", architecture, source, "-o", program], check=True)
    return [program]


def run_in(setup: Setup, pool: Cluster, program: list[str], arguments: argparse.Namespace) -> Run:
    options = ["--relay"] * arguments.relay + ["--stats"] * arguments.stats
    pool.await_no_lease()
    with setup.variables(pool, pool.folder.parent) as variables, pool.protection() as samples:
        launcher, log = [YONDER, "run", *options, "--"], arguments.logs / "runs.log"
        run = measure(launcher, program, arguments.timeout, log, variables)
    if setup.journal and run.failure is None:
        run.report["protected"] = was_protected(samples, run.report.get("first_result_s", 0))
    return run


def compare(
    pool: Cluster, workload: str, program: list[str], arguments: argparse.Namespace
) -> list[Comparison]:
    """One comparison for each setup. They share the native runs."""

    def told(side: str, run: Run) -> Run:
        say(f"{workload}, {side}: {run.failure or json.dumps(run.report)}")
        return run

    native: list[Run] = []
    made = {setup: Comparison(workload, native, [], setup.name) for setup in arguments.setups}
    for _ in range(arguments.repeats):
        if not arguments.simulate:
            log = arguments.logs / "runs.log"
            native.append(told("native", measure([], program, arguments.timeout, log)))
        for setup, comparison in made.items():
            comparison.yonder.append(told(setup.name, run_in(setup, pool, program, arguments)))
    return list(made.values())


def conclude(card: str, comparisons: list[Comparison]) -> bool:
    """Prints the results, and says whether all is well."""
    print(f"\n{card}\n\n{tables(comparisons)}")
    native = {name for each in comparisons for run in each.native for name in run.drivers}
    yonder = {name for each in comparisons for run in each.yonder for name in run.drivers}
    print("Driver libraries loaded natively:", ", ".join(sorted(native)) or "none")
    print("Driver libraries loaded through Yonder:", ", ".join(sorted(yonder)) or "none")
    problems = [problem for each in comparisons for problem in each.problems(OWN_LIBRARIES)]
    for problem in problems:
        print("FAILED", problem.splitlines()[0])
    if not problems:
        print("PASSED: the results agree, and no Yonder run loaded NVIDIA's driver libraries.")
    return not problems


def say(message: str) -> None:
    print(f"compare: {message}", file=sys.stderr, flush=True)


def main() -> None:
    arguments = parse_arguments()
    card = "the simulator, with no native runs" if arguments.simulate else describe_card()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logs = arguments.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    (logs / "runs.log").write_text(f"{card}\n")

    comparisons: list[Comparison] = []
    with tempfile.TemporaryDirectory() as scratch:
        names, simulate = arguments.workloads or WORKLOADS, arguments.simulate
        programs = {name: prepare(name, Path(scratch), simulate) for name in names}
        for delay_ms in filter(None, arguments.delay_ms):
            took_ms, rate = Setup(delay_ms=delay_ms).delay(Path(scratch)).measure()
            card += (
                f"\nA delay of {delay_ms:g} ms took {took_ms:.3f} ms, and carried {rate:.1f} GB/s"
            )
        with cluster(Path(scratch, "cluster"), 1, logs / "services.log", simulate) as pool:
            say(f"the cluster was up in {pool.start_s:.1f} s")
            for workload, program in programs.items():
                comparisons += compare(pool, workload, program, arguments)
                results = {"card": card, "runs": [dataclasses.asdict(each) for each in comparisons]}
                (logs / "results.json").write_text(json.dumps({"version": 1, **results}, indent=1))
    sys.exit(0 if conclude(card, comparisons) else 1)


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as failure:
        sys.exit(f"compare: {failure}")
    except KeyboardInterrupt:
        sys.exit("compare: interrupted")
