"""One run of one workload."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loader_record

OUTPUT_LINES_KEPT = 25


@dataclass(frozen=True)
class Run:
    report: dict[str, Any]  # the workload's line of JSON
    drivers: list[str]  # the driver libraries that its processes loaded
    failure: str | None = None


def measure(
    launcher: list[str],
    program: list[str],
    timeout_s: float,
    log: Path,
    variables: dict[str, str] | None = None,
) -> Run:
    """Runs the program under the launcher, if any. Its output is added to the log as it comes."""
    with tempfile.TemporaryDirectory() as scratch, log.open("ab+", buffering=0) as output:
        output.write(f"\n$ {' '.join(launcher + program)}\n".encode())
        start = output.tell()
        process = subprocess.Popen(
            launcher + loader_record.recorded(program, Path(scratch)),
            env=os.environ | (variables or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        failure = finish(process, timeout_s)
        output.seek(start)
        lines = output.read().decode(errors="replace").splitlines()
        drivers = sorted(map(str, loader_record.driver_libraries(Path(scratch))))

    report = find_report(lines)
    if failure is None and not report:
        failure = "printed no report"
    if failure is not None:
        failure = "\n    ".join([failure, *lines[-OUTPUT_LINES_KEPT:]])
    return Run(report, drivers, failure)


def finish(process: subprocess.Popen[bytes], timeout_s: float) -> str | None:
    """Waits for the process, ends whatever is left of its group, and says how it failed."""
    try:
        status = process.wait(timeout_s)
        return f"exited with status {status}" if status != 0 else None
    except subprocess.TimeoutExpired:
        return f"timed out after {timeout_s:g} s"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def find_report(lines: list[str]) -> dict[str, Any]:
    for line in reversed(lines):
        start = line.find('{"workload"')  # A warning with no newline may come before it.
        if start >= 0:
            with contextlib.suppress(json.JSONDecodeError):
                return dict(json.loads(line[start:]))
    return {}
