"""The ways in which a benchmark's program reaches its cluster."""

import argparse
import contextlib
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cluster import Cluster
from delay import Delay, compile_program


@dataclass(frozen=True)
class Setup:
    transport: str = "tcp"
    journal: bool = True
    delay_ms: float = 0

    @property
    def name(self) -> str:
        delay = f" + {self.delay_ms:g} ms" if self.delay_ms else ""
        return self.transport + delay + ("" if self.journal else ", no journal")

    def delay(self, scratch: Path) -> Delay:
        program = scratch / "delay_relay"
        if not program.exists():
            compile_program(program.name, scratch)
        return Delay(program, self.delay_ms)

    @contextlib.contextmanager
    def variables(self, pool: Cluster, scratch: Path) -> Iterator[dict[str, str]]:
        """What a program needs in its environment, for as long as the block lasts."""
        variables = pool.variables | {"YONDER_TRANSPORT": self.transport}
        if not self.journal:
            variables["YONDER_NO_JOURNAL"] = "1"
        with contextlib.ExitStack() as stack:
            if self.delay_ms:
                delayed = self.delay(scratch).before(variables["YONDER_SERVER"])
                variables["YONDER_SERVER"] = stack.enter_context(delayed)
            yield variables


def list_of(*choices: str) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"'{text}' is no list of {' and '.join(choices)}")
        return text.split(",")

    return parse


def milliseconds(text: str) -> list[float]:
    with contextlib.suppress(ValueError):
        delays = [float(each) for each in text.split(",")]
        if all(0 <= delay <= 1000 for delay in delays):
            return delays
    raise argparse.ArgumentTypeError(f"'{text}' is no list of numbers from 0 to 1000")


def add_setup_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("setups", "Each takes a list, and every combination is run.")
    group.add_argument("--transport", type=list_of("tcp", "shm"), default="tcp", metavar="tcp,shm")
    group.add_argument("--journal", type=list_of("on", "off"), default="on", metavar="on,off")
    group.add_argument(
        "--delay-ms", type=milliseconds, default="0", metavar="0,1", help="round trips, for tcp"
    )
    parser.add_argument("--simulate", action="store_true", help="try it out, with no GPU")


def chosen_setups(parser: argparse.ArgumentParser, arguments: argparse.Namespace) -> list[Setup]:
    if any(arguments.delay_ms) and "tcp" not in arguments.transport:
        parser.error("--delay-ms needs --transport tcp")
    combinations = itertools.product(arguments.transport, arguments.journal, arguments.delay_ms)
    setups = [
        Setup(transport, journal == "on", delay_ms if transport == "tcp" else 0)
        for transport, journal, delay_ms in combinations
    ]
    return list(dict.fromkeys(setups))
