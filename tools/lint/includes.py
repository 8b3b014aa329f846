"""Finds #include lines without a preprocessor, so those in a disabled #if count too."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

INCLUDE = re.compile(r'\s*#\s*include\s*([<"])([^>"]+)[>"]')


class Include(NamedTuple):
    line: int
    name: str
    quoted: bool


@functools.lru_cache(maxsize=None)
def includes_of(file: Path) -> list[Include]:
    lines = file.read_text(errors="replace").splitlines()
    matches = ((number, INCLUDE.match(line)) for number, line in enumerate(lines, 1))
    return [Include(number, match[2], match[1] == '"') for number, match in matches if match]


def reachable_files(source: Path, folders: list[Path]) -> list[Path]:
    """The source and all that it includes in quotes, directly or not, in an order that depends on content alone."""
    found = [source]
    for file in found:
        for include in includes_of(file):
            candidates = (folder / include.name for folder in [file.parent, *folders] if include.quoted)
            header = next((path.resolve() for path in candidates if path.is_file()), None)
            if header and header not in found:
                found.append(header)
    return found
