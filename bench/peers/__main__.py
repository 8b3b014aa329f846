"""Times tfmini and the runtimes that this Python has, side by side, each in a fresh process and with answers checked.

The exit status is 1 if tfmini fails or is wrong.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers.case import CASE_FILES, Case
from bench.peers.worker import PEERS
from bench.speedups import correct_timings, speedups
from bench.table import format_table

ROOT = Path(__file__).resolve().parents[2]
FIGURES = ("p50_ms", "p99_ms", "load_ms", "first_run_ms", "peak_rss_mb")
TOLERANCES = {"fp32": 1e-3, "tf32": 3e-2, "bf16": 1e-1}


class Failed(Exception):
    pass


def start(command: list[str], timeout: float) -> None:
    try:
        run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Failed(f"not done after {timeout:g} s") from None
    if run.returncode != 0:
        raise Failed(f"exit status {run.returncode}: {run.stderr.strip().rpartition(chr(10))[2]}")


def measure_tfmini(case: Case, options: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    arguments = [str(case.graph), f"--input={case.folder / 'inputs.npz'}", f"--threads={case.threads}"]
    arguments += [f"--device={case.device}", f"--precision={case.precision}"]
    arguments += [f"--output={name}" for name in case.fetches()]
    outputs, result = scratch / "outputs.npz", scratch / "result.json"
    start([str(options.build / "tfmini-run"), *arguments, f"--save={outputs}"], options.timeout)
    arguments += [f"--benchmark_min_time={case.seconds}", f"--json={result}"]
    start([str(options.build / "tfmini-bench"), *arguments], options.timeout)
    report = json.loads(result.read_text())
    return {
        "context": report["context"],
        "version": report["context"]["tfmini"],
        **{name: report["benchmarks"][0][name] for name in FIGURES},
        "error": case.error(list(np.load(outputs).values())),
    }


def measure(runtime: str, case: Case, options: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if runtime == "tfmini":
                return measure_tfmini(case, options, Path(scratch))
            request = json.dumps({"runtime": runtime, **dataclasses.asdict(case)}, default=str)
            reply = Path(scratch, "reply.json")
            start([sys.executable, "-m", "bench.peers.worker", request, str(reply)], options.timeout)
            return json.loads(reply.read_text())
        except Failed as failure:
            return {"status": "failed", "detail": str(failure)}


def summarise(rounds: list[dict[str, Any]], tolerance: float) -> dict[str, Any]:
    if "status" in rounds[-1]:
        return rounds[-1]
    error = max(each["error"] for each in rounds)
    medians = {name: statistics.median(each[name] for each in rounds) for name in FIGURES}
    return {**rounds[0], **medians, "error": error, "status": "ok" if error <= tolerance else "wrong"}


def measure_case(folder: Path, options: argparse.Namespace) -> list[dict[str, Any]]:
    """The rounds alternate between the runtimes, so that a slow minute of the machine is shared."""
    case = Case(folder, options.device, options.precision, options.threads, options.seconds)
    rounds: dict[str, list[dict[str, Any]]] = {runtime: [] for runtime in ["tfmini", *options.peers]}
    for _ in range(options.rounds):
        for runtime, done in rounds.items():
            if not done or "status" not in done[-1]:
                done.append(measure(runtime, case, options))
    tolerance = TOLERANCES[options.precision]
    return [{"model": folder.name, "runtime": name, **summarise(done, tolerance)} for name, done in rounds.items()]


def print_results(results: list[dict[str, Any]]) -> None:
    lines = [["model", "runtime", *FIGURES, "error", "status"]]
    for row in results:
        figures = [f"{row[name]:.5g}" if name in row else "" for name in FIGURES]
        error = f"{row['error']:.1e}" if "error" in row else ""
        detail = f": {' '.join(row['detail'].split())[:120]}" if "detail" in row else ""
        lines.append([row["model"], row["runtime"], *figures, error, row["status"] + detail])
    print(format_table(lines))
    for speedup in speedups(correct_timings(results)):
        print(f"tfmini is {speedup.ratio:.2f} times as fast as {speedup.peer.runtime}, the fastest correct peer")
    print(flush=True)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.peers", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help=f"each with {', '.join(CASE_FILES)}")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder of tfmini's programs")
    parser.add_argument("--peers", type=lambda text: text.split(","), help=f"some of {','.join(PEERS)}")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--precision", choices=list(TOLERANCES), default="fp32")
    parser.add_argument("--threads", type=int, default=2, help="(2)")
    parser.add_argument("--seconds", type=float, default=2, help="how long each measurement runs (2)")
    parser.add_argument("--rounds", type=int, default=1, help="measurements to take the median of (1)")
    parser.add_argument("--timeout", type=float, default=600, help="seconds after which a process has failed (600)")
    parser.add_argument("--json", type=Path, help="where to write the results")
    options = parser.parse_args()

    known = [name for name, peer in PEERS.items() if peer.device == options.device]
    options.peers = options.peers or known
    for name in set(options.peers) - set(known):
        parser.error(f"on the {options.device}, --peers takes {', '.join(known)}; not '{name}'")
    for name in ("threads", "seconds", "rounds", "timeout"):
        if not getattr(options, name) > 0:
            parser.error(f"--{name} cannot be {getattr(options, name)}")
    options.build = options.build.resolve()
    for file in (options.build / "tfmini-run", options.build / "tfmini-bench"):
        if not file.is_file():
            parser.error(f"there is no '{file}'; scripts/test.sh builds it")
    for file in (folder / name for folder in options.folders for name in CASE_FILES):
        if not file.is_file():
            parser.error(f"there is no '{file}'; tfmini-bench --export writes such folders")
    if options.json is not None and not options.json.parent.is_dir():
        parser.error(f"there is no folder '{options.json.parent}'")
    return options


def main() -> int:
    options = parse_options()
    context = {name: getattr(options, name) for name in ("device", "precision", "threads", "seconds", "rounds")}
    results = []
    for folder in options.folders:
        rows = measure_case(folder.resolve(), options)
        context.update(rows[0].pop("context", {}))
        print_results(rows)
        results += rows
    if options.json is not None:
        options.json.write_text(json.dumps({"context": context, "results": results}, indent=1) + "\n")
    return 0 if all(row["status"] == "ok" for row in results if row["runtime"] == "tfmini") else 1


if __name__ == "__main__":
    sys.exit(main())
