"""Checks that includes point down the layers, and that only the registry reads the names of ops.

Usage: python -m tools.lint.layers FILE...
"""

from __future__ import annotations

import posixpath
import re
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
    "extensions": set(),
    "python": set(),
    "serve": {"cli"},  # For its escaping and its parsing of limits.
    "tf_c_api": set(),
    "runtime": {"compiler", "importers", "kernels", "io", "registry", "ir", "core"},
    "compiler": {"importers", "registry", "ir", "core"},
    "importers": {"registry", "ir", "core"},
    "kernels": {"io", "registry", "ir", "core"},
    "io": {"core"},
    "registry": {"ir", "core"},
    "ir": {"core"},
    "core": set(),
    PUBLIC: set(),
}
# The subfolders of a layer from the lowest up, with "." for the layer's own files. Each may include those before it.
SUBFOLDERS = {
    "registry": [".", "opdefs", "ops", "adapt", "dispatch"],
    "compiler": ["lower", "passes", "place", "schedule", "."],
    "runtime": ["devices", "plugins", "execute", "model", "inspect", "."],
}
# These ask an op's record, or compare it with an OpId.
WITHOUT_OP_NAMES = {"compiler", "ir", "kernels", "runtime"}
OP_AS_TEXT = re.compile(r'\bop_?(\.name\(\))?(\s*[!=]=\s*"|\.(starts_with|ends_with|find|substr)\()')


def subfolder_fault(file: Path, include: Include) -> str | None:
    layer, target = file.parts[0], Path(include.name)
    if target.parts[0] != layer:
        return None
    own, other = (path.parts[1] if len(path.parts) > 2 else "." for path in (file, target))
    if layer == "kernels":
        return None if own == other else "a back end includes no other"
    order = SUBFOLDERS.get(layer)
    if order is None:
        return None
    if own not in order or other not in order:
        return "add the subfolder to tools/lint/layers.py"
    return None if order.index(other) <= order.index(own) else f"{layer}/{other} lies above {layer}/{own}"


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
    if "google/protobuf/" in include.name and layer not in ("importers", "serve", "tf_c_api"):
        return "only importers/, serve/ and tf_c_api/ use Protocol Buffers"
    return None


def faults(file: Path) -> list[str]:
    layer = file.parts[0]
    if layer in UNRESTRICTED:
        return []
    if layer not in BELOW:
        return [f"{file}: {layer}/ is no known layer; add it to tools/lint/layers.py"]
    found = ((include, fault(layer, include) or subfolder_fault(file, include)) for include in includes_of(file))
    lines = enumerate(file.read_text().splitlines() if layer in WITHOUT_OP_NAMES else [], 1)
    return [
        *(f"{file}:{include.line}: includes {include.name}; {why}" for include, why in found if why),
        *(f"{file}:{number}: compares an op with a string" for number, line in lines if OP_AS_TEXT.search(line)),
    ]


if __name__ == "__main__":
    sys.exit("\n".join(line for name in sys.argv[1:] for line in faults(Path(name))) or 0)
