"""What a workload's runs show: the problems, and the tables of figures."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path

from measurement import Run

CALL_COSTS = "call_costs"


@dataclass
class Comparison:
    workload: str
    native: list[Run] = field(default_factory=list)
    yonder: list[Run] = field(default_factory=list)

    def problems(self, own_libraries: Path) -> list[str]:
        """Everything that is wrong, given the folder of Yonder's client libraries."""
        problems = []
        for side, runs in [("native", self.native), ("Yonder", self.yonder)]:
            for run in runs:
                if run.failure is not None:
                    problems.append(f"the {side} run {run.failure}")
                elif self.workload == CALL_COSTS and run.report.get("right") is not True:
                    problems.append(f'the {side} run did not report "right": true')
        for run in succeeded(self.native):
            if not has_libcuda(foreign(run, own_libraries)):
                problems.append("the loader's record of the native run lacks NVIDIA's libcuda")
        for run in self.yonder:
            if libraries := foreign(run, own_libraries):
                problems.append(f"the Yonder run loaded {', '.join(libraries)}")
            elif run.failure is None and not has_libcuda(run.drivers):
                problems.append("the loader's record of the Yonder run lacks Yonder's libcuda")
        if len(digests(self.native + self.yonder)) > 1:
            problems.append(
                f"the digests differ: native {show_digests(self.native)},"
                f" Yonder {show_digests(self.yonder)}"
            )
        return [f"{self.workload}: {problem}" for problem in problems]

    def figures(self, key: str) -> list[str]:
        """A figure natively, through Yonder, and the ratio of the two medians."""
        native, yonder = values(self.native, key), values(self.yonder, key)
        ratio = "-"
        if native and yonder and statistics.median(native) > 0:
            ratio = f"{statistics.median(yonder) / statistics.median(native):.2f}"
        return [show_values(native), show_values(yonder), ratio]


def tables(comparisons: list[Comparison]) -> str:
    """Markdown: the step times of the Python workloads, then the costs of single calls."""
    steps = [["workload", "native digest", "Yonder digest", "native ms", "Yonder ms", "ratio"]]
    costs = [[CALL_COSTS, "native", "Yonder", "ratio"]]
    for each in comparisons:
        if each.workload != CALL_COSTS:
            results = [show_digests(each.native), show_digests(each.yonder)]
            steps.append([each.workload, *results, *each.figures("median_step_ms")])
            continue
        costs.append(["right", show_right(each.native), show_right(each.yonder), ""])
        keys = dict.fromkeys(key for run in each.native + each.yonder for key in run.report)
        costs += [[key, *each.figures(key)] for key in keys if key not in ("workload", "right")]
    return "\n".join(markdown(rows) for rows in (steps, costs) if len(rows) > 1)


def markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def succeeded(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.failure is None]


def foreign(run: Run, own_libraries: Path) -> list[str]:
    return [library for library in run.drivers if Path(library).parent != own_libraries]


def has_libcuda(libraries: list[str]) -> bool:
    return any(Path(library).name.startswith("libcuda.") for library in libraries)


def digests(runs: list[Run]) -> set[str]:
    return {run.report["digest"] for run in succeeded(runs) if "digest" in run.report}


def values(runs: list[Run], key: str) -> list[float]:
    return [run.report[key] for run in succeeded(runs) if key in run.report]


def show_digests(runs: list[Run]) -> str:
    return " ".join(sorted(digests(runs))) or "failed"


def show_right(runs: list[Run]) -> str:
    return str(all(run.report.get("right") is True for run in runs)).lower()


def show_values(figures: list[float]) -> str:
    """The median and, for several runs, the range."""
    if not figures:
        return "-"
    spread = f" ({min(figures):g} to {max(figures):g})" if len(figures) > 1 else ""
    return f"{statistics.median(figures):g}{spread}"
