"""The comparison must notice every way in which a run can be wrong."""

import json
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from delay import Delay, compile_program
from measurement import Run, measure
from verdict import Comparison, tables, was_protected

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


class DelayTest(unittest.TestCase):
    delay: Delay

    @classmethod
    def setUpClass(cls) -> None:
        scratch = tempfile.TemporaryDirectory()
        cls.addClassCleanup(scratch.cleanup)
        cls.delay = Delay(compile_program("delay_relay", Path(scratch.name), "-O0"), 20)

    def test_bytes_come_whole_and_never_early(self) -> None:
        sent = bytes(range(251)) * 4096
        with self.delay.connection() as (client, server):
            for _ in range(20):  # More than the relay's ring holds.
                started = time.monotonic()
                client.sendall(sent)
                self.assertEqual(server.recv(len(sent), socket.MSG_WAITALL), sent)
                self.assertGreaterEqual(time.monotonic() - started, 0.01)
            client.close()
            self.assertEqual(server.recv(1), b"")

    def test_a_node_that_the_gateway_names_is_behind_the_delay_too(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as node, self.delay.connection() as ends:
            client, gateway = ends
            body = b"type=placed\0node.host=127.0.0.1\0node.port=%d\0" % node.getsockname()[1]
            gateway.sendall(b"YNDR" + len(body).to_bytes(4, "little") + body)
            length = int.from_bytes(client.recv(8, socket.MSG_WAITALL)[4:], "little")
            entries = client.recv(length, socket.MSG_WAITALL).decode().split("\0")[:-1]
            placed = dict(entry.split("=") for entry in entries)

            self.assertEqual(placed["type"], "placed")
            with socket.create_connection((placed["node.host"], int(placed["node.port"]))) as lane:
                started = time.monotonic()
                lane.sendall(b"x")
                with node.accept()[0] as worker:
                    self.assertEqual(worker.recv(1), b"x")
                self.assertGreaterEqual(time.monotonic() - started, 0.01)


class VerdictTest(unittest.TestCase):
    def test_equal_digests_on_the_right_drivers_pass(self) -> None:
        self.assertEqual(Comparison("w", [step(NVIDIAS)], [step(OURS)]).problems(OWN), [])

    def test_each_fault_is_named(self) -> None:
        faults = [
            (step(NVIDIAS), step(OURS, "bb"), "the digests differ: native aa, Yonder bb"),
            (step(NVIDIAS), step([*OURS, "/usr/lib/libnvidia-ml.so.1"]), "loaded /usr/lib/libnv"),
            (step(NVIDIAS), step([]), "lacks Yonder's libcuda"),
            (step(NVIDIAS), Run({"digest": "aa", "protected": False}, OURS), "not protected"),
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
            ['call_costs (tcp): the Yonder run did not report "right": true'],
        )

    def test_protection_counts_from_the_first_result(self) -> None:
        samples = [(1.0, False), (2.0, True), (3.0, True)]

        self.assertTrue(was_protected(samples, 2.5))
        self.assertFalse(was_protected(samples, 1.5))
        self.assertFalse(was_protected([*samples, (4.0, False)], 2.5))
        self.assertFalse(was_protected([], 2.5))

    def test_the_ratio_is_of_the_medians(self) -> None:
        native = [step(NVIDIAS, median_ms=figure) for figure in (10, 90, 8)]
        yonder = [step(OURS, median_ms=figure) for figure in (12, 11, 13)]

        row = tables([Comparison("w", native, yonder)]).splitlines()[2]

        self.assertEqual(
            [cell.strip() for cell in row.strip("|").split("|")],
            ["w", "tcp", "10 (8 to 90)", "12 (11 to 13)", "1.20"],
        )
