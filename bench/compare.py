"""Compares two results of `tfmini-bench --json` and flags what got worse by more than the noise.

Exit status: 0 if nothing did, 1 if something did or a benchmark newly fails, 2 if the files cannot be compared.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable

from bench.table import format_table

MS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
MACHINE_KEYS = ("processor", "num_cpus", "gpu:0")


@dataclass(frozen=True)
class Metric:
    name: str
    value: Callable[[dict[str, Any]], float | None]
    # The noise of a single repetition, as a share of the value.
    lone_noise: Callable[[dict[str, Any]], float]
    least_change: float = 0


METRICS = [
    Metric(
        "time_ms",
        lambda run: run.get("p50_ms", run["real_time"] * MS_PER_UNIT[run["time_unit"]]),
        lambda run: run.get("spread", 0.1),
    ),
    Metric(
        "start_ms", lambda run: run["load_ms"] + run["first_run_ms"] if "load_ms" in run else None, lambda _: 0.3, 2
    ),
    Metric("peak_rss_mb", lambda run: run.get("peak_rss_mb"), lambda _: 0, 1),
    Metric("gpu_mb", lambda run: run.get("gpu_mb"), lambda _: 0, 4),
]


@dataclass
class Result:
    context: dict[str, Any]
    repetitions: dict[str, list[dict[str, Any]]]
    failures: dict[str, str]


def read_result(path: Path) -> Result:
    try:
        report = json.loads(path.read_text())
        result = Result(dict(report["context"]), {}, {})
        for run in report["benchmarks"]:
            name = run["run_name"].replace("/manual_time", "")
            if run.get("error_occurred"):
                result.failures[name] = run["error_message"]
            elif run["run_type"] == "iteration":
                result.repetitions.setdefault(name, []).append(run)
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ValueError(f"'{path}' is not a result of tfmini-bench --json: {error!r}") from error
    return result


def estimate(metric: Metric, runs: list[dict[str, Any]]) -> tuple[float, float] | None:
    """The median, and the width of the band around it in which the figure wanders, as a share of it."""
    values = [value for value in map(metric.value, runs) if value is not None and value > 0]
    if not values:
        return None
    median = statistics.median(values)
    return median, (max(values) - min(values)) / median if len(values) > 1 else metric.lone_noise(runs[0])


def compare_row(name: str, old: Result, new: Result, threshold: float) -> list[list[str]]:
    lines = []
    for metric in METRICS:
        before, after = estimate(metric, old.repetitions[name]), estimate(metric, new.repetitions[name])
        if before is None or after is None:
            continue
        ratio = after[0] / before[0]
        allowed = max(threshold, (before[1] + after[1]) / 2)
        verdict = ""
        if max(ratio, 1 / ratio) > 1 + allowed and abs(after[0] - before[0]) > metric.least_change:
            verdict = "REGRESSION" if ratio > 1 else "better"
        lines.append(
            [name, metric.name, f"{before[0]:.4g}", f"{after[0]:.4g}", f"{ratio - 1:+.1%}", f"{allowed:.1%}", verdict]
        )
    return lines


def report(old: Result, new: Result, threshold: float) -> bool:
    """Prints the comparison, and tells whether all is well."""
    shared = [name for name in old.repetitions if name in new.repetitions]
    broken = [name for name in new.failures if name not in old.failures]
    if not shared and not broken:
        raise ValueError("the results have no benchmark in common")
    for key in MACHINE_KEYS:
        if key in old.context and key in new.context and old.context[key] != new.context[key]:
            print(f"warning: {key} differs: {old.context[key]}, then {new.context[key]}", file=sys.stderr)
    lines = [line for name in shared for line in compare_row(name, old, new, threshold)]
    print(format_table([["benchmark", "figure", "old", "new", "change", "allowed", ""], *lines]))
    for name in broken:
        print(f"FAILS: {name}: {new.failures[name]}")
    for name in sorted({*old.repetitions, *new.repetitions} - {*shared, *broken}):
        print(f"only in the {'old' if name in old.repetitions else 'new'} result: {name}")
    regressions = sum(line[-1] == "REGRESSION" for line in lines)
    print(f"benchmarks compared: {len(shared)}, regressions: {regressions}, new failures: {len(broken)}")
    return regressions == 0 and not broken


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m bench.compare", description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--threshold", type=float, default=5, metavar="PERCENT", help="the least change to flag (5)")
    options = parser.parse_args()
    if not options.threshold >= 0:
        parser.error(f"--threshold cannot be {options.threshold}")
    try:
        return 0 if report(read_result(options.old), read_result(options.new), options.threshold / 100) else 1
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
