"""Shrinks a mismatch by replaying its draw with simpler decisions."""

from __future__ import annotations

import random
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Sequence

from tensorflow.core.framework.node_def_pb2 import NodeDef

from tools.differential.choices import Record
from tools.differential.oracle import DrawError, Oracle, Request
from tools.differential.replay import CRASH, replay
from tools.differential.suite import must_fail, note, write_suite

_ROUNDS = 8
_BATCH = 32
_SMALL_ENOUGH_BYTES = 300
_SEED_LIKE = 1 << 16  # A larger decision seeds bulk values; lowering it simplifies nothing.


@dataclass
class Mismatch:
    entry: NodeDef
    why: str

    @property
    def size(self) -> int:
        return self.entry.ByteSize()

    @property
    def kind(self) -> tuple[bool, bool, bool]:
        """What shrinking preserves, so that it does not slip to another fault."""
        return must_fail(self.entry), self.why.startswith(CRASH), bool(note(self.entry, "known"))


def _candidates(record: Record, rng: random.Random) -> list[Record]:
    lowerable = {key: value for key, value in record.items() if 0 < value < _SEED_LIKE}
    edits = [(key, lower) for key, value in lowerable.items() for lower in {0, value // 2, value - 1}]
    return [{**record, key: lower} for key, lower in rng.sample(edits, min(len(edits), _BATCH))]


def _smaller_mismatches(
    oracle: Oracle, program: Path, request: Request, records: Sequence[Record], best: Mismatch
) -> list[tuple[Mismatch, Record]]:
    drawn: list[tuple[NodeDef, Record]] = []
    for record in records:
        try:
            answer = oracle.ask(replace(request, replay=record))
        except DrawError:  # A mix of decisions that no seed may reach; a fuzz run reports those that one does.
            continue
        if answer.entry is not None and answer.entry.ByteSize() < best.size:
            answer.entry.name += f".{len(drawn)}"
            drawn.append((answer.entry, answer.record))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "candidates.pb"
        write_suite(path, [entry for entry, _ in drawn])
        verdicts = replay(program, path, len(drawn))
    found = []
    for (entry, record), why in zip(drawn, verdicts):
        entry.name = best.entry.name
        if why is not None and Mismatch(entry, why).kind == best.kind:
            found.append((Mismatch(entry, why), record))
    return sorted(found, key=lambda each: each[0].size)


def shrink(oracle: Oracle, program: Path, request: Request, mismatch: Mismatch) -> Mismatch:
    record = oracle.ask(request).record
    rng = random.Random(0)
    merged: list[Record] = []
    for _ in range(_ROUNDS):
        if mismatch.size <= _SMALL_ENOUGH_BYTES:
            break
        found = _smaller_mismatches(oracle, program, request, merged + _candidates(record, rng), mismatch)
        if not found:
            break
        mismatch, record = found[0]
        # Edits that keep the mismatch one by one often keep it together.
        merged = [
            {key: min(other.get(key, value) for _, other in found[:count]) for key, value in record.items()}
            for count in range(2, len(found) + 1, 2)
        ]
    return mismatch
