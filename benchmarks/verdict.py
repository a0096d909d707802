"""What a workload's runs show: the problems, and the tables of figures."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path

from measurement import Run

CALL_COSTS = "call_costs"
STEP_FIGURES = ["median_step_ms", "mean_step_ms", "first_result_s"]


@dataclass
class Comparison:
    workload: str
    native: list[Run] = field(default_factory=list)
    yonder: list[Run] = field(default_factory=list)
    setup: str = "tcp"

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
            if run.report.get("protected") is False and self.workload != CALL_COSTS:
                problems.append("the lease was not protected during the timed steps")
        if len(digests(self.native + self.yonder)) > 1:
            problems.append(
                f"the digests differ: native {show_digests(self.native)},"
                f" Yonder {show_digests(self.yonder)}"
            )
        return [f"{self.workload} ({self.setup}): {problem}" for problem in problems]

    def figures(self, key: str) -> list[str]:
        """A figure natively, through Yonder, and the ratio of the two medians."""
        native, yonder = values(self.native, key), values(self.yonder, key)
        ratio = "-"
        if native and yonder and statistics.median(native) > 0:
            ratio = f"{statistics.median(yonder) / statistics.median(native):.2f}"
        return [show_values(native), show_values(yonder), ratio]


def was_protected(samples: list[tuple[float, bool]], first_result_s: float) -> bool:
    """From the first result on. The last sample before it counts, since steps can be brief."""
    earlier = [protected for at_s, protected in samples if at_s <= first_result_s]
    later = [protected for at_s, protected in samples if at_s > first_result_s]
    return bool(samples) and all(earlier[-1:] + later)


def tables(comparisons: list[Comparison]) -> str:
    """Markdown: each figure of the Python workloads, then the costs of single calls."""
    made = []
    workloads = [each for each in comparisons if each.workload != CALL_COSTS]
    for key in STEP_FIGURES:
        made.append([[key, "setup", "native", "Yonder", "ratio"]])
        made[-1] += [[each.workload, each.setup, *each.figures(key)] for each in workloads]
    made.append([["digest", "setup", "native", "Yonder", "protected"]])
    for each in workloads:
        results = [show_digests(each.native), show_digests(each.yonder)]
        made[-1].append([each.workload, each.setup, *results, show_all(each.yonder, "protected")])
    made.append([[CALL_COSTS, "setup", "native", "Yonder", "ratio"]])
    for each in comparisons:
        if each.workload == CALL_COSTS:
            made[-1] += cost_rows(each)
    return "\n".join(markdown(rows) for rows in made if len(rows) > 1)


def cost_rows(costs: Comparison) -> list[list[str]]:
    keys = dict.fromkeys(key for run in costs.native + costs.yonder for key in run.report)
    return [
        [key, costs.setup, show_all(costs.native, key), show_all(costs.yonder, key), ""]
        if key in ("right", "protected")
        else [key, costs.setup, *costs.figures(key)]
        for key in keys
        if key != "workload"
    ]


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


def show_all(runs: list[Run], key: str) -> str:
    said = [run.report[key] for run in runs if key in run.report]
    return str(all(said)).lower() if said else "-"


def show_values(figures: list[float]) -> str:
    """The median and, for several runs, the range."""
    if not figures:
        return "-"
    spread = f" ({min(figures):g} to {max(figures):g})" if len(figures) > 1 else ""
    return f"{statistics.median(figures):g}{spread}"
