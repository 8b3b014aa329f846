"""The C++ sources to lint, with their flags from the build's compilation database."""

from __future__ import annotations

import itertools
import json
import shlex
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import nanobind

from tools.lint.includes import reachable_files

ROOT = Path(__file__).resolve().parents[2]
GPU = ROOT / "kernels" / "gpu"
BINDING = ROOT / "python" / "native"


@dataclass(frozen=True)
class Source:
    path: Path
    flags: tuple[str, ...]
    files: tuple[Path, ...]  # The source and the project's headers that it reaches.


def parsing_flags(command: str) -> tuple[str, ...]:
    """The flags that change what a parser sees. Warnings are the build's business."""
    words = shlex.split(command)
    kept = ("-D", "-U", "-I", "-isystem", "-std=", "-fopenmp", "-m")
    return tuple(word for before, word in zip(words, words[1:]) if word.startswith(kept) or before == "-isystem")


def make_source(path: Path, flags: tuple[str, ...]) -> Source:
    folders = [Path(flag[2:] if flag.startswith("-I") else flag) for flag in flags if flag.startswith(("-I", "/"))]
    return Source(path, flags, tuple(reachable_files(path, folders)))


def generate_headers(build: Path, files: list[Path]) -> None:
    """Builds the generated headers of the folders that `files` lie in."""
    folders = tuple({file.relative_to(ROOT).parts[0] + "/" for file in files})
    listing = subprocess.check_output(["ninja", "-C", build, "-t", "targets", "rule", "CUSTOM_COMMAND"], text=True)
    headers = [name for name in listing.splitlines() if name.startswith(folders) and name.endswith((".h", ".inc"))]
    if headers:
        subprocess.check_output(["ninja", "-C", build, *headers])


def select_sources(build: Path, files: list[Path]) -> list[Source]:
    """The sources among `files`, and for each header that none of them reaches, one source that does."""
    generate_headers(build, files)
    entries = json.loads((build / "compile_commands.json").read_text())
    entries = [entry for entry in entries if not entry["file"].endswith(".cu")]
    flags = {Path(entry["file"]).resolve(): parsing_flags(entry["command"]) for entry in entries}
    flags = {path: words for path, words in flags.items() if build not in path.parents and path.exists()}
    if not any(GPU in path.parents for path in flags):  # Then CUDA's headers may be missing.
        files = [path for path in files if GPU not in path.parents]

    binding = (
        *flags[ROOT / "cli/main.cc"],
        "-isystem",
        nanobind.include_dir(),
        "-isystem",
        sysconfig.get_path("include"),
    )
    flags.update((path, binding) for path in BINDING.glob("*.cc"))

    def flags_for(path: Path) -> tuple[str, ...]:
        """A file that this configuration leaves out takes the flags of its nearest neighbour."""
        nearby = (flags[other] for folder in path.parents for other in flags if folder in other.parents)
        return flags.get(path) or next(nearby)

    chosen = [make_source(path, flags_for(path)) for path in files if path.suffix == ".cc"]
    for header in (path for path in files if path.suffix == ".h"):
        if not any(header in source.files for source in chosen):
            own_first = sorted(flags, key=lambda path: path.with_suffix(".h") != header)
            candidates = (make_source(path, flags[path]) for path in own_first)
            chosen += itertools.islice((source for source in candidates if header in source.files), 1)
    return chosen
