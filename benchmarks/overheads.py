#!/usr/bin/env python3
"""Measures what Yonder itself costs, with the small driver program probe.cpp.

start    the seconds from `yonder run`, with no server named, until cuInit has returned
calls    a posted launch's cost to its thread, and the times of launches and read-backs
idle     the share of a core that an idle client, worker and node use
memory   the worker's resident memory over many calls
clients  the total rate of many clients on one node, direct and through the gateway
"""

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cluster import ROOT, YONDER, Cluster, cluster
from delay import compile_program
from setups import Setup, add_setup_options, chosen_setups
from verdict import markdown, show_values

LIBRARIES = ROOT / "build/lib"

Rows = Iterator[tuple[str, list[float]]]


class Probe:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin is not None and process.stdout is not None
        self.pid, self.input, self.output = process.pid, process.stdin, process.stdout

    def tell(self, command: str, count: int) -> None:
        print(command, count, file=self.input, flush=True)

    def line(self) -> str:
        line: str = self.output.readline()
        if not line:
            raise OSError("the probe ended early; its reason is above")
        return line

    def ask(self, command: str, count: int) -> float:
        self.tell(command, count)
        return float(self.line())


@contextlib.contextmanager
def probes(command: list[str], environment: dict[str, str], count: int) -> Iterator[list[Probe]]:
    """Gives them once each has its context."""
    with contextlib.ExitStack() as stack:
        pipe, started = subprocess.PIPE, []
        for _ in range(count):
            process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)
            started.append(Probe(stack.enter_context(process)))
            # One at a time, since each waits for a worker to start.
            started[-1].line()
        yield started


@dataclass(frozen=True)
class Bench:
    pool: Cluster
    program: Path
    setup: Setup
    arguments: argparse.Namespace

    @contextlib.contextmanager
    def clients(self, count: int = 1, relay: bool = False) -> Iterator[list[Probe]]:
        """They share one lease."""
        self.pool.await_no_lease()
        with self.setup.variables(self.pool, self.program.parent) as variables:
            own = {"LD_LIBRARY_PATH": str(LIBRARIES), "YONDER_LEASE": str(uuid.uuid4())}
            own |= {"YONDER_RELAY": "1", "YONDER_TRANSPORT": "tcp"} if relay else {}
            own |= {"YONDER_SIMULATE": "1"} if self.arguments.simulate else {}
            with probes([str(self.program)], os.environ | variables | own, count) as started:
                yield started

    def scaled(self, count: int) -> int:
        return max(1, round(count * float(self.arguments.scale)))

    def repeated(self, figure: Callable[[], float]) -> list[float]:
        return [figure() for _ in range(self.arguments.repeats)]

    def worker_pid(self) -> int:
        while not (workers := self.pool.get("leases")[0]["workers"]) or not workers[0]["pid"]:
            time.sleep(0.1)
        return int(workers[0]["pid"])


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_mb(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def calls(bench: Bench) -> Rows:
    launches, reads = bench.scaled(100_000), bench.scaled(2000)
    with bench.clients() as [probe]:
        yield "the first 1,000 launches, ms", [probe.ask("launch", 1000) * 1e3]
        yield "the first 100 read-backs, ms", [probe.ask("read", 100) * 1e3]
        yield "posted launch, ns", bench.repeated(lambda: probe.ask("post", bench.scaled(200)))
        yield "launch, us", bench.repeated(lambda: probe.ask("launch", launches) / launches * 1e6)
        yield "launch and read, us", bench.repeated(lambda: probe.ask("read", reads) / reads * 1e6)


def idle(bench: Bench) -> Rows:
    with bench.clients() as [probe]:
        probe.ask("mix", 1000)
        node = bench.pool.get("nodes")[0]["pid"]
        pids = {"client": probe.pid, "worker": bench.worker_pid(), "node": node}
        time.sleep(5)  # The compilers and the next spare worker come to rest.
        before = {name: cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(bench.arguments.idle_seconds)
        for name, pid in pids.items():
            share = (cpu_seconds(pid) - before[name]) / bench.arguments.idle_seconds
            yield f"idle {name}, % of a core", [share * 100]


def memory(bench: Bench) -> Rows:
    tenth = bench.scaled(1_000_000)
    with bench.clients() as [probe]:
        worker = bench.worker_pid()
        for tenths in range(1, 11):
            probe.ask("mix", tenth)
            if tenths in (1, 2, 5, 10):
                yield f"worker after {tenths * tenth:,} calls, MB", [resident_mb(worker)]


def total_rate(group: list[Probe], command: str, each: int) -> float:
    started = time.perf_counter()
    for probe in group:
        probe.tell(command, each)
    for probe in group:
        probe.line()
    return len(group) * each / (time.perf_counter() - started)


def total_rates(bench: Bench, group: list[Probe], route: str) -> Rows:
    name = f"{len(group)} clients, {route}"
    launches, reads = bench.scaled(20_000), bench.scaled(200)
    total_rate(group, "launch", launches)
    yield f"{name}: launches/s", bench.repeated(lambda: total_rate(group, "launch", launches))
    yield f"{name}: read-backs/s", bench.repeated(lambda: total_rate(group, "read", reads))


def clients(bench: Bench) -> Rows:
    for route in ("direct", "relayed"):
        with bench.clients(bench.arguments.clients, relay=route == "relayed") as group:
            yield from total_rates(bench, group, route)


def start(program: Path, arguments: argparse.Namespace) -> Rows:
    environment = {name: value for name, value in os.environ.items() if "_SERVER" not in name}
    command = [YONDER, "run", *["--simulate"] * arguments.simulate, "--", str(program)]
    seconds = []
    for _ in range(arguments.repeats):
        started = time.perf_counter()
        with probes(command, environment, 1):
            seconds.append(time.perf_counter() - started)
    yield "first cuInit with no server, s", seconds


ON_A_CLUSTER = {part.__name__: part for part in (calls, idle, memory, clients)}
PARTS = ["start", *ON_A_CLUSTER]


def parse_arguments() -> argparse.Namespace:
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=layout)
    parser.add_argument("parts", nargs="*", help="default: all")
    add_setup_options(parser)
    parser.add_argument("--repeats", type=int, default=3, help="default: 3")
    parser.add_argument("--scale", type=float, default=1, help="of every count (default: 1)")
    parser.add_argument("--clients", type=int, default=16, help="default: 16")
    parser.add_argument("--idle-seconds", type=float, default=20, help="default: 20")
    parser.add_argument("--logs", type=Path, default=ROOT / "build/benchmark")
    arguments = parser.parse_args()
    for part in arguments.parts:
        if part not in PARTS:
            parser.error(f"no part is named '{part}'; choose from {', '.join(PARTS)}")
    if not min(arguments.repeats, arguments.scale, arguments.clients, arguments.idle_seconds) > 0:
        parser.error("--repeats, --scale, --clients and --idle-seconds must be positive")
    arguments.parts, arguments.setups = arguments.parts or PARTS, chosen_setups(parser, arguments)
    return arguments


def main() -> None:
    arguments = parse_arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    arguments.logs.mkdir(parents=True, exist_ok=True)
    table = [["figure", "setup", "median (range)"]]

    def add(setup: str, rows: Rows) -> None:
        for name, figures in rows:
            table.append([name, setup, show_values([float(f"{each:.3g}") for each in figures])])
            print("overheads:", *table[-1], sep="  ", file=sys.stderr, flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run([YONDER, "--help"], stdout=subprocess.DEVNULL, check=True)  # It builds.
        program = compile_program("probe", Path(scratch), f"-L{LIBRARIES}", "-lcuda")
        if "start" in arguments.parts:
            add("default", start(program, arguments))
        if parts := [ON_A_CLUSTER[name] for name in arguments.parts if name != "start"]:
            log = arguments.logs / "services.log"
            with cluster(Path(scratch, "cluster"), 1, log, arguments.simulate) as pool:
                for setup in arguments.setups:
                    for part in parts:
                        add(setup.name, part(Bench(pool, program, setup, arguments)))
    print(markdown(table))


if __name__ == "__main__":
    try:
        main()
    except (subprocess.CalledProcessError, OSError) as failure:
        sys.exit(f"overheads: {failure}")
    except KeyboardInterrupt:
        sys.exit("overheads: interrupted")
