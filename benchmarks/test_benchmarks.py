"""The comparison must notice every way in which a run can be wrong."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from measurement import Run, measure
from verdict import Comparison, tables

OWN = Path("/yonder/build/lib")
OURS = [str(OWN / "libcuda.so.1")]
NVIDIAS = ["/usr/lib/libcuda.so.580.1"]


def step(drivers: list[str], digest: str = "aa", median_ms: float = 10) -> Run:
    return Run({"digest": digest, "median_step_ms": median_ms}, drivers)


class MeasurementTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name).resolve()

    def run_python(self, script: str, timeout_s: float = 60) -> Run:
        return measure([], [sys.executable, "-c", script], timeout_s, self.folder / "log")

    def test_sees_a_driver_that_a_child_opens_through_a_link(self) -> None:
        library, link = self.folder / "libcuda.so.580.1", self.folder / "libcuda.so.1"
        subprocess.run(["c++", "-shared", "-x", "c++", "/dev/null", "-o", library], check=True)
        link.symlink_to(library)
        child = [sys.executable, "-c", f"import ctypes; ctypes.CDLL({str(link)!r})"]
        report = {"workload": "fake", "digest": "aa"}

        run = self.run_python(
            f"import subprocess; subprocess.run({child!r}); print({json.dumps(report)!r})"
        )

        self.assertEqual(run, Run(report, [str(library)]))

    def test_does_not_take_an_earlier_runs_report(self) -> None:
        self.run_python("""print('{"workload": "earlier"}')""")

        self.assertEqual(self.run_python("pass").failure, "printed no report")

    def test_a_failure_comes_with_the_programs_last_words(self) -> None:
        run = self.run_python("raise SystemExit('out of memory')")

        self.assertEqual(run.failure, "exited with status 1\n    out of memory")

    def test_ends_a_run_that_hangs(self) -> None:
        run = self.run_python("import signal; signal.pause()", timeout_s=0.1)

        self.assertEqual(run.failure, "timed out after 0.1 s")


class VerdictTest(unittest.TestCase):
    def test_equal_digests_on_the_right_drivers_pass(self) -> None:
        self.assertEqual(Comparison("w", [step(NVIDIAS)], [step(OURS)]).problems(OWN), [])

    def test_each_fault_is_named(self) -> None:
        faults = [
            (step(NVIDIAS), step(OURS, "bb"), "the digests differ: native aa, Yonder bb"),
            (step(NVIDIAS), step([*OURS, "/usr/lib/libnvidia-ml.so.1"]), "loaded /usr/lib/libnv"),
            (step(NVIDIAS), step([]), "lacks Yonder's libcuda"),
            (step(OURS), step(OURS), "lacks NVIDIA's libcuda"),
            (step(NVIDIAS), Run({}, OURS, "timed out"), "the Yonder run timed out"),
        ]
        for native, yonder, expected in faults:
            with self.subTest(expected):
                [problem] = Comparison("w", [native], [yonder]).problems(OWN)
                self.assertIn(expected, problem)

    def test_call_costs_must_say_that_it_is_right(self) -> None:
        native, yonder = Run({"right": True}, NVIDIAS), Run({"right": False}, OURS)

        self.assertEqual(
            Comparison("call_costs", [native], [yonder]).problems(OWN),
            ['call_costs: the Yonder run did not report "right": true'],
        )

    def test_the_ratio_is_of_the_medians(self) -> None:
        native = [step(NVIDIAS, median_ms=figure) for figure in (10, 90, 8)]
        yonder = [step(OURS, median_ms=figure) for figure in (12, 11, 13)]

        row = tables([Comparison("w", native, yonder)]).splitlines()[-1]

        self.assertEqual(
            [cell.strip() for cell in row.strip("|").split("|")],
            ["w", "aa", "aa", "10 (8 to 90)", "12 (11 to 13)", "1.20"],
        )
