"""Runs clang-tidy quickly. Usage: python -m tools.lint.tidy BUILD_FOLDER FILE...

Nearly all of clang-tidy's time goes into the system's headers. So sources with equal flags are first checked together,
as one translation unit, and only a source that draws a complaint there is checked alone. Clean sources are remembered
by content, for every checkout on the machine. LINT_JOBS sets the number of processes.
"""

from __future__ import annotations

import bisect
import hashlib
import itertools
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.lint.sources import ROOT, Source, select_sources

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tfmini" / "clang-tidy"
CONFIG = ROOT / ".clang-tidy"
BATCH_SIZE = 24
UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\}  // namespace$", re.M | re.S)
# The name in an unindented line that starts a declaration.
DECLARED_NAME = re.compile(
    r"^(?!template|using \S+;|static_assert|TEST|INSTANTIATE|//|#|\s|\})"
    r"[^\n(={]*?(\w+)(?:\[\w*\])*(?: final)?(?: ?[(={;]| : )",
    re.M,
)


def clean_marker(source: Source, version: str) -> Path:
    """The file whose presence says that this content was found clean."""
    digest = hashlib.sha256(repr((version, source.flags)).replace(str(ROOT), "").encode())
    for file in [CONFIG, *source.files]:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return CACHE / digest.hexdigest()


def private_names(text: str) -> set[str]:
    """Roughly, the names that could clash with another source's. A miss costs only time."""
    return {name for body in UNNAMED_NAMESPACE.findall(text) for name in DECLARED_NAME.findall(body)}


def make_batches(sources: list[Source]) -> list[list[Source]]:
    alone: list[list[Source]] = []
    shared: list[tuple[list[Source], set[str]]] = []
    for source in sources:
        text = source.path.read_text()
        if "foreach_target.h" in text:  # Highway makes such a file include itself.
            alone.append([source])
            continue
        names = private_names(text) | ({"main"} if "\nint main(" in text else set())
        for batch, taken in shared:
            if len(batch) < BATCH_SIZE and batch[0].flags == source.flags and not names & taken:
                batch.append(source)
                taken |= names
                break
        else:
            shared.append(([source], names))
    return sorted([batch for batch, _ in shared] + alone, key=len, reverse=True)


def complaints(file: Path, flags: tuple[str, ...]) -> str:
    """Empty if the file is clean."""
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIG}", str(file), "--", "-w", *flags]
    run = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return "" if run.returncode == 0 else run.stdout or run.stderr or f"clang-tidy crashed on {file}\n"


def suspects(batch: list[Source]) -> list[Source]:
    """The sources that draw complaints when they are checked as one."""
    texts = [source.path.read_text() + "\n" for source in batch]
    last_lines = list(itertools.accumulate(text.count("\n") for text in texts))
    with tempfile.TemporaryDirectory() as folder:
        unit = Path(folder, "batch.cc")
        unit.write_text("".join(texts))
        report = complaints(unit, batch[0].flags)
    lines = re.findall(r"batch\.cc:(\d+):\d+: (?:error|warning)", report)
    blamed = {min(bisect.bisect_left(last_lines, int(line)), len(batch) - 1) for line in lines}
    return [batch[index] for index in sorted(blamed)] or (batch if report else [])


def check(batch: list[Source], markers: dict[Source, Path]) -> list[str]:
    """Marks the clean sources and returns the complaints about the others."""
    report = complaints(batch[0].path, batch[0].flags) if len(batch) == 1 else ""
    if report:
        return [report]
    doubtful = suspects(batch) if len(batch) > 1 else []
    if doubtful:
        # A compile error can hide findings in the rest, so they are checked again.
        parts = [*([source] for source in doubtful), [source for source in batch if source not in doubtful]]
        return [report for part in parts for report in check(part, markers)]
    for source in batch:
        markers[source].touch()
    return []


def main(build: str, *files: str) -> int:
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output(["clang-tidy", "--version"], text=True)
    sources = select_sources(Path(build).resolve(), [Path(file).resolve() for file in files])
    markers = {source: clean_marker(source, version) for source in sources}
    unknown = [source for source in sources if not markers[source].exists()]
    batches = make_batches(unknown)
    print(f"{len(sources) - len(unknown)} known clean, {len(unknown)} to check in {len(batches)} batches", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("LINT_JOBS") or len(os.sched_getaffinity(0)))) as pool:
        reports = [report for found in pool.map(lambda batch: check(batch, markers), batches) for report in found]
    print("".join(dict.fromkeys(reports)), end="")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
