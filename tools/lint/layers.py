"""Checks that includes point down the layers. Usage: python -m tools.lint.layers FILE..."""

from __future__ import annotations

import posixpath
import sys
from pathlib import Path

from tools.lint.includes import Include, includes_of

PUBLIC = "include"
UNRESTRICTED = {"bench", "tests", "tools"}
C_HEADERS = {"stddef.h", "stdint.h"}  # For tfmini/plugin.h.
# What each folder may include, beside itself and the public headers.
BELOW: dict[str, set[str]] = {
    "cli": set(),
    "examples": set(),
    "python": set(),
    "runtime": {"importers", "kernels", "io", "registry", "core"},
    "importers": {"registry", "core"},
    "kernels": {"io", "registry", "core"},
    "io": {"core"},
    "registry": {"core"},
    "core": set(),
    PUBLIC: set(),
}


def fault(layer: str, include: Include) -> str | None:
    """Why a file of that layer may not have this include."""
    target = posixpath.normpath(include.name).split("/")[0]
    if target == "tfmini" or include.name in C_HEADERS:
        return None
    if target == "..":
        return "name the header from the repository's root"
    if layer == PUBLIC and (include.quoted or "." in include.name or "/" in include.name):
        return "a public header includes only public headers and the standard library"
    if target in {*BELOW, *UNRESTRICTED} - {layer, *BELOW[layer]}:
        return f"{layer}/ may include only {', '.join([*sorted(BELOW[layer]), 'the public headers'])}"
    if "google/protobuf/" in include.name and layer != "importers":
        return "only importers/ uses Protocol Buffers"
    return None


def faults(file: Path) -> list[str]:
    layer = file.parts[0]
    if layer in UNRESTRICTED:
        return []
    if layer not in BELOW:
        return [f"{file}: {layer}/ is no known layer; add it to tools/lint/layers.py"]
    found = ((include, fault(layer, include)) for include in includes_of(file))
    return [f"{file}:{include.line}: includes {include.name}; {why}" for include, why in found if why]


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in faults(Path(name))) or 0)
