#!/usr/bin/env python3
"""Runs built behaviour programs on a cluster of this machine, with failovers at their middles.

It does for a real GPU what BehaviourTest does on the simulator. At each middle the worker is
killed, and its successor replays the journal. That one takes a checkpoint and is killed too.

    ./yonder up --nodes 2 --dir /tmp/pool &
    source /tmp/pool/env && src/test/programs/behaviour/failover.py /tmp/programs/sm_90/*_gpu
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[4]
PATIENCE_SECONDS = 80


class FailoverError(Exception):
    pass


def is_local_worker(pid: int) -> bool:
    """The cluster may be elsewhere, or the id stale, and then it names a stranger."""
    try:
        return b"dev.yonder.worker." in Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return False


def watch(lease_name: str, awaited: str) -> Iterator[dict[str, Any] | None]:
    """Yields the lease as it is now, or None if it is not live, until patience runs out."""
    request = urllib.request.Request(
        os.environ["YONDER_URL"] + "/api/v1/leases",
        headers={"Authorization": "Bearer " + os.environ["YONDER_TOKEN"]},
    )
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with urllib.request.urlopen(request, timeout=PATIENCE_SECONDS) as response:
            leases = json.load(response)
        yield next((lease for lease in leases if lease["name"] == lease_name), None)
        time.sleep(0.1)
    raise FailoverError(f"waited {PATIENCE_SECONDS} s for {awaited}")


def protected_worker(lease_name: str, killed: set[int]) -> int:
    return next(
        int(worker["pid"])
        for lease in watch(lease_name, "a worker on this machine to protect the lease")
        if lease is not None and lease["state"] == "active" and lease["protected"]
        for worker in lease["workers"]
        if worker["pid"] not in killed and is_local_worker(worker["pid"])
    )


def await_release(lease_name: str) -> None:
    next(lease for lease in watch(lease_name, "the lease to end") if lease is None)


def replay_and_then_restore(lease: str, killed: set[int]) -> None:
    for checkpoints in (False, True):
        worker = protected_worker(lease, killed)
        if checkpoints:
            subprocess.run([ROOT / "yonder", "checkpoint", lease], check=True)
        os.kill(worker, signal.SIGKILL)
        killed.add(worker)


def environment(lease: str) -> dict[str, str]:
    libraries = [str(ROOT / "build/lib"), os.environ.get("LD_LIBRARY_PATH", "")]
    return {
        **os.environ,
        "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
        "YONDER_LEASE": lease,
    }


def run(program: Path, plan: Path) -> None:
    lease = f"failover-{uuid.uuid4()}"
    subprocess.run([program, "--plan", plan], env=environment(lease + "-plan"), check=True)
    await_release(lease + "-plan")
    killed: set[int] = set()
    with subprocess.Popen(
        [program, "--interrupt", plan],
        env=environment(lease),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as running:
        assert running.stdin is not None and running.stdout is not None
        try:
            for line in running.stdout:
                print(line, end="", flush=True)
                if line == "middle\n":
                    replay_and_then_restore(lease, killed)
                    print(file=running.stdin, flush=True)
        except BaseException:
            running.kill()
            raise
    await_release(lease)
    if running.returncode != 0 or not killed:
        raise FailoverError(f"status {running.returncode} after {len(killed)} failovers")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("programs", nargs="+", type=Path, help="as run.sh leaves them in BUILD")
    programs = parser.parse_args().programs
    for name in ("YONDER_SERVER", "YONDER_URL", "YONDER_TOKEN"):
        if name not in os.environ:
            parser.error(f"{name} is not set: source the env file that `yonder up` wrote")
    failed = False
    with tempfile.TemporaryDirectory() as folder:
        for program in programs:
            try:
                run(program.resolve(), Path(folder) / "plan")
                print(f"ok      {program.name}", flush=True)
            except (FailoverError, OSError, subprocess.CalledProcessError) as error:
                print(f"FAILED  {program.name}: {error}", flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
