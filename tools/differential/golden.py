"""Writes the golden suites that the C++ tests replay."""

from __future__ import annotations

import hashlib
from itertools import groupby
from pathlib import Path
from typing import Sequence

from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.oracle import Oracle, Request
from tools.differential.registry import Target
from tools.differential.suite import must_fail, note, read_suite, write_suite

GOLDEN_FOLDER = Path(__file__).parents[2] / "tests/data/golden"
_ATTEMPTS_PER_CASE = 12


def _golden_cases(oracle: Oracle, target: Target) -> list[NodeDef]:
    """At most one case in eight expects an error. Oversized cases only make up half the count, if it is short."""
    chosen: list[NodeDef] = []
    oversized: list[NodeDef] = []
    for number in range(target.golden * _ATTEMPTS_PER_CASE):
        entry = oracle.ask(Request(target.family, target.op, seed=0, number=number, small=True)).entry
        if entry is None or note(entry, "known"):
            continue
        if must_fail(entry) and sum(map(must_fail, chosen)) >= max(1, target.golden // 8):
            continue
        entry.attr.pop("error", None)
        (chosen if entry.ByteSize() <= target.golden_bytes else oversized).append(entry)
        if len(chosen) == target.golden:
            break
    answered = sorted((entry for entry in oversized if not must_fail(entry)), key=lambda entry: entry.ByteSize())
    return chosen + answered[: max(0, (target.golden + 1) // 2 - len(chosen))]


def write_golden(oracle: Oracle, targets: Sequence[Target]) -> None:
    for family, members in groupby(targets, lambda target: target.family):
        entries = []
        for target in members:
            cases = _golden_cases(oracle, target)
            if target.golden and all(map(must_fail, cases)):
                print(f"{family}: {target.op} has no golden case that succeeds")
            entries += cases
        path = GOLDEN_FOLDER / f"{family}.pb.gz"
        write_suite(path, entries)
        print(f"{path.name}: {len(entries)} cases, {sum(map(must_fail, entries))} errors, {path.stat().st_size} bytes")
    print(f"all golden data: {sum(path.stat().st_size for path in GOLDEN_FOLDER.glob('*.pb.gz'))} bytes")


def keep_regression(family: str, entry: NodeDef) -> None:
    """Adds a case to the family's regressions. It is named by its content, so keeping it twice changes nothing."""
    kept = NodeDef(op=entry.op, attr={name: value for name, value in entry.attr.items() if name != "error"})
    kept.name = f"{entry.op}/{hashlib.sha256(kept.SerializeToString(deterministic=True)).hexdigest()[:8]}"
    path = GOLDEN_FOLDER / f"regressions_{family}.pb.gz"
    entries = {each.name: each for each in [*(read_suite(path) if path.exists() else []), kept]}
    write_suite(path, [entries[name] for name in sorted(entries)])
