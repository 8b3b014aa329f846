"""A pickled model is its files and its options, so it opens on a machine that has neither."""

from __future__ import annotations

import os
import pickle
from dataclasses import dataclass
from pathlib import Path


def _state(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_ctime_ns


@dataclass(frozen=True)
class Packed:
    """Paths are relative to a folder that holds the files."""

    files: dict[str, bytes]
    source: str
    checkpoint: str | None

    def unpack(self, folder: str) -> None:
        for name, content in self.files.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


class Origin:
    """What a model was loaded from. `paths` are its files and folders."""

    def __init__(self, source: bytes | str, checkpoint: str | None, paths: list[Path]) -> None:
        self._source = source if isinstance(source, bytes) else os.path.abspath(source)
        self._checkpoint = checkpoint and os.path.abspath(checkpoint)
        below = [Path(folder, name) for path in paths for folder, _, names in os.walk(path) for name in names]
        self._states = {path: _state(path) for path in [*paths, *below] if path.is_file()}

    def pack(self) -> Packed:
        contents = {}
        for path, state in self._states.items():
            content = path.read_bytes() if _state(path) == state else b""
            if _state(path) != state:
                raise pickle.PicklingError(
                    f"the model cannot be pickled: {str(path)!r} has changed or gone since it was loaded"
                )
            contents[str(path)] = content
        if isinstance(self._source, bytes):
            source = os.path.join(os.path.dirname(next(iter(contents), "/")), "model in memory")
            contents[source] = self._source
        else:
            source = self._source
        if not contents:
            raise pickle.PicklingError(f"the model cannot be pickled: {source!r} can be read only once")
        root = os.path.commonpath([os.path.dirname(name) for name in [*contents, source, self._checkpoint or source]])
        return Packed(
            {os.path.relpath(name, root): content for name, content in contents.items()},
            os.path.relpath(source, root),
            self._checkpoint and os.path.relpath(self._checkpoint, root),
        )
