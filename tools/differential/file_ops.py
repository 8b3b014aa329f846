"""Draws for the ops that read files, which a suite cannot hold. Each draw is a folder that tfmini-run is pointed at.

Usage: python -m tools.differential.file_ops [--run build/tfmini-run] [--per-op 20] [--seed 0]
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any, Callable

import numpy as np
import tensorflow.compat.v1 as tf

Rng = np.random.Generator
DTYPES = ["float32", "float64", "float16", "int8", "uint8", "int16", "int32", "int64", "bool", "complex64"]


def read_file(rng: Rng, folder: Path) -> Any:
    (folder / "data").write_bytes(rng.bytes(rng.choice([0, 1, 100, 70000])) + b".")
    return tf.raw_ops.ReadFile(filename=str(folder / ("absent" if rng.random() < 0.1 else "data")))


def restore(op: str, rng: Rng, folder: Path) -> Any:
    path = str(folder / "weights")
    shapes = [rng.integers(1, 6, rng.integers(0, 4)) for _ in range(3)]
    values = [np.asarray(rng.uniform(0, 100, shape)).astype(rng.choice(DTYPES)) for shape in shapes]
    names = ["a", "b/c", "d"]
    with tf.Graph().as_default(), tf.Session() as session:
        if op == "RestoreV2":
            session.run(tf.raw_ops.SaveV2(prefix=path, tensor_names=names, shape_and_slices=[""] * 3, tensors=values))
        else:
            session.run(tf.raw_ops.Save(filename=path, tensor_names=names, data=values))
    chosen = rng.integers(3)
    name, dtype, shape = "e" if rng.random() < 0.1 else names[chosen], values[chosen].dtype, shapes[chosen]
    part = ""
    if len(shape) and rng.random() < 0.7:
        starts = rng.integers(0, shape)
        extents = [f"{s},{rng.integers(1, n - s + 1)}" if rng.random() < 0.7 else "-" for s, n in zip(starts, shape)]
        part = " ".join([*map(str, shape), ":".join(extents)])
    if op == "RestoreV2":
        return tf.raw_ops.RestoreV2(prefix=path, tensor_names=[name], shape_and_slices=[part], dtypes=[dtype])[0]
    if op == "RestoreSlice":
        return tf.raw_ops.RestoreSlice(file_pattern=path, tensor_name=name, shape_and_slice=part, dt=dtype)
    return tf.raw_ops.Restore(file_pattern=path, tensor_name=name, dt=dtype)


def vocabulary(version: str, rng: Rng, folder: Path) -> Any:
    delimiter, count = rng.choice(["\t", ","]), int(rng.integers(1, 8))
    columns = [[f"wörd {i}" for i in range(count)], [str(7 * i - 3) for i in range(count)]]
    lines = [delimiter.join(cells) for cells in zip(*columns)]
    (folder / "words").write_text("\n".join(lines) + rng.choice(["", "\n"]), encoding="utf-8")
    # By index: the whole line, its number, and the two columns.
    contents: dict[int, list[Any]] = {-2: lines, -1: list(range(count)), 0: columns[0], 1: [*map(int, columns[1])]}
    key, value = (int(index) for index in rng.choice(list(contents), 2))
    key_type, value_type = (tf.string if index in (-2, 0) else tf.int64 for index in (key, value))
    table = getattr(tf.raw_ops, f"HashTable{version}")(key_dtype=key_type, value_dtype=value_type)
    more = {"vocab_size": int(rng.choice([-1, rng.integers(1, count + 2)])), "offset": int(rng.integers(0, 3))}
    initialize = getattr(tf.raw_ops, f"InitializeTableFromTextFile{version}")(
        table_handle=table,
        filename=str(folder / "words"),
        key_index=key,
        value_index=value,
        delimiter=delimiter,
        **more,
    )
    with tf.control_dependencies([initialize]):
        return getattr(tf.raw_ops, f"LookupTableFind{version}")(
            table_handle=table,
            keys=tf.constant([*contents[key], "other" if key_type == tf.string else 99], key_type),
            default_value=tf.constant("none" if value_type == tf.string else -1, value_type),
        )


DRAWS: dict[str, Callable[[Rng, Path], Any]] = {
    "ReadFile": read_file,
    **{op: partial(restore, op) for op in ("Restore", "RestoreSlice", "RestoreV2")},
    **{f"InitializeTableFromTextFile{version}": partial(vocabulary, version) for version in ("", "V2")},
}


def mismatch(op: str, rng: Rng, folder: Path, program: str) -> str | None:
    """Why tfmini differs on one draw, if it does. Both may refuse it."""
    with tf.Graph().as_default() as graph, tf.Session() as session:
        result = tf.identity(DRAWS[op](rng, folder), "result")
        (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        try:
            want = np.asarray(session.run(result))
        except tf.errors.OpError:
            want = None
    command = [program, str(folder / "graph.pb"), "--output", "result", "--save", str(folder / "out.npz")]
    run = subprocess.run(command, capture_output=True, text=True, timeout=30)
    if want is None or run.returncode != 0:
        return None if want is None and run.returncode == 1 else f"exit {run.returncode} {run.stderr}, expected {want}"
    got = np.load(folder / "out.npz")["result"]
    same_type = got.dtype == want.dtype or got.dtype.kind == "S"
    return None if same_type and got.shape == want.shape and got.tolist() == want.tolist() else f"{got}, not {want}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", default="build/tfmini-run")
    parser.add_argument("--per-op", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    failures = 0
    for op in DRAWS:
        for draw in range(args.per_op):
            with tempfile.TemporaryDirectory() as folder:
                why = mismatch(op, np.random.default_rng([args.seed, draw]), Path(folder), args.run)
            if why:
                failures += 1
                print(f"FAIL {op}/{draw}: {why}")
    print(f"{len(DRAWS) * args.per_op} draws of {len(DRAWS)} ops, {failures} mismatches")
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
