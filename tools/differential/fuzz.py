"""The fuzz command: draws cases, replays them on tfmini and reports."""

from __future__ import annotations

import argparse
import hashlib
import math
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Sequence

import tensorflow as tf
from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.differences import DRAWS_FOLDER
from tools.differential.golden import keep_regression
from tools.differential.op_defs import cpu_kernels
from tools.differential.oracle import DrawError, Oracle, Request
from tools.differential.registry import Target
from tools.differential.replay import CRASH, replay
from tools.differential.shrink import Mismatch, shrink
from tools.differential.suite import describe_case, must_fail, note, read_suite, write_suite

_CACHE_FOLDER = Path(__file__).parents[2] / "build/differential"
_ATTEMPTS_PER_DRAW = 5
_ENOUGH_DRAWS = 20


@dataclass
class Tally:
    """What became of one target's draws."""

    target: Target
    draws: int = 0  # Without those marked as known differences.
    errors: Counter[str] = field(default_factory=Counter)
    known: int = 0
    known_differing: int = 0
    mismatches: list[Mismatch] = field(default_factory=list)

    def add(self, entry: NodeDef, why: str | None) -> None:
        known = bool(note(entry, "known"))
        self.known += known
        self.draws += not known
        if must_fail(entry) and not known:
            self.errors[note(entry, "error")] += 1
        if why is not None and known and not why.startswith(CRASH):
            self.known_differing += 1
        elif why is not None:
            self.mismatches.append(Mismatch(entry, why))


def _source_digest(family: str) -> str:
    """Covers all that decides a family's draws: its file, the shared draw helpers, the framework and TensorFlow."""
    paths = [DRAWS_FOLDER / f"{family}.py", *DRAWS_FOLDER.glob("_*.py"), *DRAWS_FOLDER.parent.glob("*.py")]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths)) + tf.__version__.encode()).hexdigest()


def _draw_suite(oracle: Oracle, target: Target, count: int, seed: int, verbose: bool) -> list[NodeDef]:
    entries, counted = [], 0
    skipped: Counter[str] = Counter()
    for number in range(count * _ATTEMPTS_PER_DRAW + _ENOUGH_DRAWS):
        answer = oracle.ask(Request(target.family, target.op, seed, number))
        if answer.entry is None:
            skipped[answer.skipped] += 1
            continue
        entries.append(answer.entry)
        counted += not note(answer.entry, "known")
        if counted == count:
            break
    if verbose or counted < count:
        for reason, times in skipped.most_common(3):
            print(f"{target.op}: redrawn {times} times: {reason}")
    return entries


def _cached_suite(oracle: Oracle, target: Target, count: int, digest: str, options: argparse.Namespace) -> Path:
    folder = _CACHE_FOLDER / target.family / target.op
    path = folder / f"{digest[:12]}-{options.seed}-{count}.pb"
    if not path.exists():
        for stale in folder.glob("*.pb"):
            if not stale.name.startswith(digest[:12]):
                stale.unlink()
        write_suite(path, _draw_suite(oracle, target, count, options.seed, options.verbose))
    return path


def _report_mismatches(oracle: Oracle, tally: Tally, options: argparse.Namespace) -> None:
    """Shows the smallest mismatch of each kind first, as different kinds tend to be different faults."""
    by_size = sorted(tally.mismatches, key=lambda mismatch: mismatch.size)
    leaders = list({mismatch.kind: mismatch for mismatch in reversed(by_size)}.values())
    for mismatch in sorted(by_size, key=lambda each: not any(each is leader for leader in leaders))[: options.show]:
        if not options.no_shrink:
            number = int(mismatch.entry.name.rpartition("/")[2])
            request = Request(tally.target.family, tally.target.op, options.seed, number)
            mismatch = shrink(oracle, options.replay, request, mismatch)
        print(f"\nMISMATCH {mismatch.entry.name}: {mismatch.why}")
        print("\n".join(f"  {line}" for line in describe_case(mismatch.entry)), flush=True)
        if options.keep and not note(mismatch.entry, "known"):
            keep_regression(tally.target.family, mismatch.entry)


def _print_summary(tallies: Sequence[Tally], verbose: bool) -> None:
    print(f"\n{'op':40} {'draws':>6} {'errors':>6} {'known':>9} {'mismatches':>10}")
    for tally in tallies:
        errors, known = sum(tally.errors.values()), f"{tally.known_differing}/{tally.known}" if tally.known else ""
        print(f"{tally.target.op:40} {tally.draws:6} {errors:6} {known:>9} {len(tally.mismatches) or '':>10}".rstrip())
        if verbose or 2 * errors > tally.draws:
            for message, times in tally.errors.most_common(3):
                print(f"    TensorFlow refused {times}: {message}")
    print(
        f"{sum(tally.draws for tally in tallies)} draws of {len({tally.target.op for tally in tallies})} ops, "
        f"{sum(len(tally.mismatches) for tally in tallies)} mismatches, "
        f"{sum(tally.known_differing for tally in tallies)} known differences"
    )


def _report_coverage(tallies: Sequence[Tally], op_list: Path) -> bool:
    counts: Counter[str] = Counter()
    for tally in tallies:
        counts[tally.target.op] += tally.draws + tally.known
    short = [op for op in op_list.read_text().split() if cpu_kernels(op) and counts[op] < _ENOUGH_DRAWS]
    print(f"coverage: {len(short)} ops that TensorFlow runs on a CPU have fewer than {_ENOUGH_DRAWS} draws")
    for op in short:
        print(f"  {op} {counts[op]}")
    return not short


def fuzz(oracle: Oracle, targets: Sequence[Target], options: argparse.Namespace) -> bool:
    """Returns whether all went well."""
    per_op = math.ceil(options.draws / sum(target.weight for target in targets)) if options.draws else options.per_op
    tallies, ok = [], True
    for family, members in groupby(targets, lambda target: target.family):
        digest = _source_digest(family)
        for target in members:
            try:
                path = _cached_suite(oracle, target, per_op * target.weight, digest, options)
            except DrawError as error:
                print(f"the draw function of {target.op} failed:\n{error}")
                ok = False
                continue
            entries, tally = read_suite(path), Tally(target)
            verdicts = [None] * len(entries) if options.no_replay else replay(options.replay, path, len(entries))
            for entry, why in zip(entries, verdicts):
                tally.add(entry, why)
            _report_mismatches(oracle, tally, options)
            tallies.append(tally)
    _print_summary(tallies, options.verbose)
    if options.no_replay:
        print("tfmini was not run")
    if options.coverage:
        ok &= _report_coverage(tallies, options.coverage)
    return ok and all(tally.draws + tally.known and not tally.mismatches for tally in tallies)
