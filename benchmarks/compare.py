#!/usr/bin/env python3
"""Runs each workload natively and through Yonder over TCP, on this machine's GPU.

Prints the digests, the median step times and their ratios. Fails if a run fails, if digests differ,
or if a process of a Yonder run loaded NVIDIA's libcuda or libnvidia-ml.
"""

import argparse
import dataclasses
import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from cluster import ROOT, YONDER, cluster
from measurement import Run, measure
from verdict import CALL_COSTS, Comparison, tables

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
    parser.add_argument("--repeats", type=int, default=1, help="alternating pairs (default: 1)")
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
    return arguments


def describe_card() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    try:
        name, driver = subprocess.check_output(query, text=True).splitlines()[0].rsplit(", ", 1)
    except (OSError, subprocess.CalledProcessError) as failure:
        sys.exit(f"compare: the native runs need an NVIDIA GPU, and nvidia-smi failed: {failure}")
    return f"{name}, driver {driver}"


def prepare(workload: str, scratch: Path) -> list[str]:
    """The workload's command line. Compiles it if need be."""
    if workload != CALL_COSTS:
        return [sys.executable, str(SOURCES / f"{workload}.py")]
    source, program = str(SOURCES / f"{workload}.cu"), str(scratch / workload)
    subprocess.run(["nvcc", "-O2", "-arch=native", source, "-o", program], check=True)
    return [program]


def compare(workload: str, program: list[str], arguments: argparse.Namespace) -> Comparison:
    options = ["--relay"] * arguments.relay + ["--stats"] * arguments.stats
    through_yonder = [YONDER, "run", "--transport", "tcp", *options, "--"]

    def run(side: str, launcher: list[str]) -> Run:
        result = measure(launcher, program, arguments.timeout, arguments.logs / "runs.log")
        say(f"{workload}, {side}: {result.failure or json.dumps(result.report)}")
        return result

    comparison = Comparison(workload)
    for _ in range(arguments.repeats):
        comparison.native.append(run("native", []))
        comparison.yonder.append(run("Yonder", through_yonder))
    return comparison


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
    card = describe_card()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logs = arguments.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    (logs / "runs.log").write_text(f"{card}\n")

    comparisons = []
    with tempfile.TemporaryDirectory() as scratch:
        programs = {name: prepare(name, Path(scratch)) for name in arguments.workloads or WORKLOADS}
        with cluster(Path(scratch, "cluster"), 1, logs / "services.log") as pool:
            say(f"the cluster was up in {pool.start_s:.1f} s")
            os.environ.update(pool.variables)
            for workload, program in programs.items():
                comparisons.append(compare(workload, program, arguments))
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
