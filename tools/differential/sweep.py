"""The sweep command: times large draws of each op on TensorFlow and on tfmini, one thread each."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Iterator, Sequence

from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.oracle import DrawError, Oracle, Request
from tools.differential.registry import Target
from tools.differential.suite import describe_case, write_suite

_ATTEMPTS_PER_DRAW = 8
_LEAST_SECONDS = 1e-4  # Anything quicker is mostly the cost of the call, or noise.
_TIMEOUT_SECONDS = 60


def _own_seconds(program: Path, entry: NodeDef) -> float | None:
    """None if tfmini refuses the case."""
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "case.pb")
        write_suite(suite, [entry])
        try:
            run = subprocess.run([program, "--time", suite], capture_output=True, timeout=_TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            return _TIMEOUT_SECONDS
    return float(run.stdout.split()[-1]) if run.returncode == 0 else None


def _timings(oracle: Oracle, target: Target, options: argparse.Namespace) -> Iterator[tuple[float, NodeDef]]:
    """tfmini's seconds, with the entry that holds TensorFlow's."""
    left = options.per_op
    for number in range(options.per_op * _ATTEMPTS_PER_DRAW):
        try:
            entry = oracle.ask(Request(target.family, target.op, options.seed, number, timed=True)).entry
        except DrawError:  # Such as a function that cannot make its values so large.
            continue
        seconds = None if entry is None else _own_seconds(options.replay, entry)
        if entry is None or seconds is None or max(seconds, entry.attr["seconds"].f) < _LEAST_SECONDS:
            continue
        yield seconds, entry
        left -= 1
        if left == 0:
            return


def sweep(oracle: Oracle, targets: Sequence[Target], options: argparse.Namespace) -> bool:
    """Prints each op's worst draw. Returns whether none is too slow."""
    slow, untimed = [], []
    print(f"{'op':40} {'TensorFlow ms':>14} {'tfmini ms':>10} {'ratio':>6}")
    for target in targets:
        timings = [(own / entry.attr["seconds"].f, own, entry) for own, entry in _timings(oracle, target, options)]
        if not timings:
            untimed.append(target.op)
            continue
        ratio, own, entry = max(timings, key=lambda timing: timing[0])
        print(f"{target.op:40} {1000 * own / ratio:14.2f} {1000 * own:10.2f} {ratio:6.2f}", flush=True)
        if ratio > options.limit:
            slow.append((ratio, "\n  ".join([f"SLOW {entry.name}: {ratio:.1f} times", *describe_case(entry)])))
    for _, description in sorted(slow, reverse=True):
        print(f"\n{description}")
    print(f"\nno draw takes {1000 * _LEAST_SECONDS:g} ms: {' '.join(untimed)}")
    print(f"{len(targets) - len(untimed)} ops timed, {len(slow)} over {options.limit:g} times TensorFlow's time")
    return not slow
