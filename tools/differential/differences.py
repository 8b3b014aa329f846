"""Deliberate differences from TensorFlow. They are read from the source, so listing them needs no TensorFlow."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Iterator, NamedTuple

DRAWS_FOLDER = Path(__file__).parent / "draws"


class Difference(NamedTuple):
    """Both arguments must be string literals."""

    ops: str  # Separated by spaces.
    reason: str


def family_names() -> list[str]:
    return sorted(path.stem for path in DRAWS_FOLDER.glob("[!_]*.py"))


def declared_differences() -> Iterator[Difference]:
    for path in sorted(DRAWS_FOLDER.glob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == Difference.__name__:
                named = {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in node.keywords}
                yield Difference(*map(ast.literal_eval, node.args), **named)


def markdown_table() -> str:
    lines = ["| ops | difference and reason |", "| --- | --- |"]
    for ops, reason in sorted(declared_differences()):
        names = ", ".join(f"`{op}`" for op in ops.split())
        text = " ".join(reason.split()).replace("|", "\\|")
        lines.append(f"| {names} | {text} |")
    return "\n".join(lines)
