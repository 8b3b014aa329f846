"""Drives tfmini-replay."""

from __future__ import annotations

import os
import select
import subprocess
from pathlib import Path
from typing import Iterator

CRASH = "tfmini-replay crashed or hung"
_TIMEOUT_SECONDS = 30


class ReplayError(Exception):
    """The program stopped without running a case."""


def _output_lines(command: list[str]) -> Iterator[str]:
    """Yields what the program prints until it ends or falls silent, and then a line that says which."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout is not None
        pending = b""
        try:
            while select.select([process.stdout], [], [], _TIMEOUT_SECONDS)[0]:
                chunk = os.read(process.stdout.fileno(), 1 << 16)
                if not chunk:
                    yield f"{pending.decode(errors='replace')} (exit status {process.wait()})".strip()
                    return
                *lines, pending = (pending + chunk).split(b"\n")
                yield from (line.decode(errors="replace") for line in lines)
            yield f"(silent for {_TIMEOUT_SECONDS} s)"
        finally:
            process.kill()


def replay(program: Path, suite: Path, count: int) -> list[str | None]:
    """For each of the suite's `count` cases, None if it passed and else why not."""
    verdicts: list[str | None] = []
    while len(verdicts) < count:
        start, running = len(verdicts), None
        chatter: list[str] = []
        for line in _output_lines([str(program), "--start", str(start), str(suite)]):
            if running is None and line.startswith("RUN "):
                running, chatter = line[4:], []
            elif running is not None and (line == f"PASS {running}" or line.startswith(f"FAIL {running}:")):
                verdicts.append(None if line.startswith("PASS") else line[len(f"FAIL {running}:") :].strip())
                running = None
            else:
                chatter.append(line)
        if running is not None:
            verdicts.append(f"{CRASH}: {' '.join(chatter[-3:])}")
        elif len(verdicts) == start:
            raise ReplayError(f"{program} ran no case of {suite}: {' '.join(chatter[-3:])}")
    return verdicts
