"""A `yonder up` cluster for a benchmark."""

import contextlib
import json
import os
import re
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
YONDER = str(ROOT / "yonder")
CHECKPOINT = re.compile(r"checkpoint: (\d+) bytes, (\d+) stored, stalled (\d+) us, took (\d+) ms")


@dataclass(frozen=True)
class Checkpoint:
    state_bytes: int
    stored_bytes: int
    stall_us: int
    took_ms: int


def fetch(url: str, headers: dict[str, str]) -> str:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(urllib.request.Request(url, headers=headers), timeout=10) as response:
        return str(response.read().decode())


@dataclass(frozen=True)
class Cluster:
    folder: Path
    variables: dict[str, str]
    start_s: float

    def get(self, resource: str) -> list[dict[str, Any]]:
        url = f"{self.variables['YONDER_URL']}/api/v1/{resource}"
        headers = {"Authorization": f"Bearer {self.variables['YONDER_TOKEN']}"}
        return list(json.loads(fetch(url, headers)))

    def journal_metric(self, name: str) -> float:
        port = re.findall(r"http\.port=(\d+)", (self.folder / "journal.ready").read_text())[0]
        lines = fetch(f"http://127.0.0.1:{port}/actuator/prometheus", {}).splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Starts a command of the CLI."""
        return subprocess.Popen(
            [YONDER, *arguments], env=os.environ | self.variables, stdout=subprocess.DEVNULL
        )

    def await_no_lease(self, timeout_s: float = 60) -> None:
        deadline = time.monotonic() + timeout_s
        while self.get("leases"):
            if time.monotonic() > deadline:
                raise OSError(f"a lease was still there after {timeout_s:g} s")
            time.sleep(0.1)

    @contextlib.contextmanager
    def protection(self) -> Iterator[list[tuple[float, bool]]]:
        """Samples whether the leases are protected, each time with the seconds since the start."""
        samples: list[tuple[float, bool]] = []
        started, ended = time.monotonic(), threading.Event()

        def sample() -> None:
            while not ended.wait(0.2):
                leases = self.get("leases")
                samples.extend((time.monotonic() - started, each["protected"]) for each in leases)

        sampler = threading.Thread(target=sample)
        sampler.start()
        try:
            yield samples
        finally:
            ended.set()
            sampler.join()

    def checkpoints(self) -> list[Checkpoint]:
        """Those that the nodes have logged."""
        found = CHECKPOINT.findall("\n".join(self.log_lines()))
        return [Checkpoint(*map(int, figures)) for figures in found]

    def log_lines(self, by_time: bool = False) -> list[str]:
        logs = sorted(self.folder.glob("*.log"))
        lines = [(line, log.stem) for log in logs for line in log.read_text().splitlines()]
        # A line begins with its time.
        return [f"{name}: {line}" for line, name in (sorted(lines) if by_time else lines)]


@contextlib.contextmanager
def cluster(folder: Path, nodes: int, log: Path, simulate: bool = False) -> Iterator[Cluster]:
    """Adds the services' logs to the given one when it ends."""
    started = time.monotonic()
    command = [
        YONDER,
        "up",
        "--nodes",
        str(nodes),
        "--dir",
        str(folder),
        *["--simulate"] * simulate,
    ]
    up = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    variables: dict[str, str] = {}
    try:
        while not (folder / "env").exists():
            if up.poll() is not None:
                raise OSError("the cluster did not start")
            time.sleep(0.05)
        for line in (folder / "env").read_text().splitlines():
            name, value = line.removeprefix("export ").split("=", 1)
            variables[name] = value
        yield Cluster(folder, variables, time.monotonic() - started)
    finally:
        up.terminate()
        up.wait()
        with log.open("a") as output:
            print(f"\n# {folder.name}", *Cluster(folder, {}, 0).log_lines(), sep="\n", file=output)
