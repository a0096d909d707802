#!/usr/bin/env python3
"""Runs the programs in this folder natively and through Yonder, and compares their digests.

Start a cluster with as many nodes as jobs, and source its env file first:

    ./yonder up --nodes 6 --dir /tmp/pool &
    source /tmp/pool/env && src/test/programs/frameworks/run.py --jobs 6
"""

import argparse
import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
LAST_LINES = 12

# What follows `env`. The slowest come first.
TRIALS = {
    "compile": [sys.executable, "compiled.py", "default"],
    "reduce-overhead": [sys.executable, "compiled.py", "reduce-overhead"],
    "trainer": [sys.executable, "trainer.py"],
    "large-copy": [sys.executable, "large_copy.py"],
    "shared-tensor": [sys.executable, "shared_tensor.py"],
    "triton-tma": [sys.executable, "triton_tma.py"],
    "jax-callbacks": ["XLA_PYTHON_CLIENT_PREALLOCATE=false", sys.executable, "jax_callbacks.py"],
    "numba-arrays": [sys.executable, "numba_arrays.py"],
    "offload": [sys.executable, "offload.py"],
    "expandable-segments": [
        "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
        sys.executable,
        "allocator.py",
    ],
    "malloc-async": [
        "PYTORCH_CUDA_ALLOC_CONF=backend:cudaMallocAsync",
        sys.executable,
        "allocator.py",
    ],
}


@dataclass(frozen=True)
class Run:
    digest: str | None
    ending: str
    seconds: float
    output: str

    def __str__(self) -> str:
        return f"{self.digest or self.ending:16} {self.seconds:4.0f} s"


def run(command: list[str], variables: dict[str, str], timeout_s: float, log: Path) -> Run:
    started = time.monotonic()
    # Kernels compiled by one run must not spare the other the work.
    with log.open("w") as file, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        caches = {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": cache}
        process = subprocess.Popen(
            ["env", *command],
            cwd=HERE,
            env={"OMP_NUM_THREADS": "2", **os.environ, **caches, **variables},
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
        try:
            ending = f"status {process.wait(timeout_s)}"
        except subprocess.TimeoutExpired:
            ending = "timed out"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    output = log.read_text(errors="replace")
    found = re.search(r"^digest (\w+)$", output, re.MULTILINE)
    digest = found[1] if found and ending == "status 0" else None
    return Run(digest, ending, time.monotonic() - started, output)


def through_yonder(libraries: Path) -> dict[str, str]:
    path = filter(None, [str(libraries.resolve()), os.environ.get("LD_LIBRARY_PATH")])
    lease = f"frameworks-{uuid.uuid4()}"
    return {"LD_LIBRARY_PATH": ":".join(path), "YONDER_LEASE": lease, "YONDER_STATS": "1"}


def verdict(native: Run, remote: Run) -> str:
    if native.digest is None:
        return "FAILED natively"
    if remote.digest is None:
        return "FAILED"
    if not re.search(r"^yonder: .* posted", remote.output, re.MULTILINE):
        return "NOT THROUGH YONDER"
    return "same" if native.digest == remote.digest else "DIFFERENT"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(TRIALS))
    parser.add_argument("--jobs", type=int, default=1, help="at once, on each side (default: 1)")
    parser.add_argument("--timeout", type=float, default=180, help="seconds a run (default: 180)")
    parser.add_argument("--logs", type=Path, help="a folder for each run's output")
    parser.add_argument("--libraries", type=Path, help="Yonder's (default: build/lib)")
    options = parser.parse_args()
    options.libraries = options.libraries or HERE / "../../../../build/lib"
    if unknown := set(options.trials) - set(TRIALS):
        parser.error(f"no such trial: {', '.join(sorted(unknown))}")
    if options.jobs < 1:
        parser.error(f"--jobs must be at least 1, not {options.jobs}")
    if not (options.libraries / "libcuda.so.1").exists():
        parser.error(f"{options.libraries} has no libcuda.so.1; build Yonder, or pass --libraries")
    if "YONDER_SERVER" not in os.environ:
        parser.error("YONDER_SERVER is not set; source the env file of `yonder up`")
    return options


def main() -> int:
    options = parse_arguments()
    names = options.trials or list(TRIALS)
    failures = 0
    with (
        tempfile.TemporaryDirectory() as scratch,
        ThreadPoolExecutor(options.jobs) as here,
        ThreadPoolExecutor(options.jobs) as there,
    ):
        logs = options.logs or Path(scratch)
        logs.mkdir(parents=True, exist_ok=True)

        def start(name: str, side: str) -> Run:
            variables = through_yonder(options.libraries) if side == "yonder" else {}
            return run(TRIALS[name], variables, options.timeout, logs / f"{name}.{side}.log")

        natives = here.map(start, names, ["native"] * len(names))
        remotes = there.map(start, names, ["yonder"] * len(names))
        print(f"{'trial':20} {'native':24} {'through Yonder':24}")
        for name, native, remote in zip(names, natives, remotes, strict=True):
            outcome = verdict(native, remote)
            print(f"{name:20} {native}  {remote}  {outcome}", flush=True)
            failures += outcome != "same"
            if failed := next((each for each in (native, remote) if each.digest is None), None):
                lines = [line for line in failed.output.splitlines() if "round trips" not in line]
                for line in lines[-LAST_LINES:]:
                    print(f"    {line[:200]}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
