"""Runs a model in TensorFlow and in tfmini, prints both times, and names the first node whose results differ."""

from __future__ import annotations

import argparse
import bisect
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import tfmini
from tfmini._messages import escaped
from tfmini.check.feeds import read_feeds

Tensors = Sequence[tfmini.TensorInfo]


def error_of(found: Any, expected: Any) -> float:
    """As for tfmini-run's --compare: the largest difference over the largest finite expected value."""
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        return math.inf
    if expected.dtype.kind in "OSUbiu":
        return 0.0 if np.array_equal(found, expected) else math.inf
    found, expected = found.astype(complex), expected.astype(complex)
    finite = np.isfinite(found) & np.isfinite(expected)
    if not np.array_equal(found[~finite], expected[~finite], equal_nan=True):
        return math.inf
    largest = np.abs(expected[finite]).max(initial=0)
    return float(np.abs(found[finite] - expected[finite]).max(initial=0) / (largest or 1))


def median_ms(run: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def obtainable(fetch: Callable[[Tensors], list[Any]], tensors: Tensors) -> dict[tfmini.TensorInfo, Any]:
    """The values of those that can be fetched. One in a loop, or in a branch that is not taken, cannot."""
    try:
        return dict(zip(tensors, fetch(tensors), strict=True))
    except Exception:  # TensorFlow raises many kinds.
        half = len(tensors) // 2
        return {**obtainable(fetch, tensors[:half]), **obtainable(fetch, tensors[half:])} if half else {}


def first_difference(
    tensors: Tensors, ours: Callable[[Tensors], list[Any]], theirs: Callable[[Tensors], list[Any]], tolerance: float
) -> tuple[tfmini.TensorInfo, float] | None:
    expected = obtainable(theirs, [tensor for tensor in tensors if tensor.dtype not in (None, "resource", "variant")])
    found = obtainable(ours, list(expected))
    for tensor, value in found.items():
        if (error := error_of(value, expected[tensor])) > tolerance:
            return tensor, error

    # Fetching all of them keeps nodes from being fused, so the fault may show only in runs for one at a time.
    def error_alone(tensor: tfmini.TensorInfo) -> float:
        return error_of(ours([tensor])[0], expected[tensor])

    ordered = list(found)
    place = bisect.bisect_left(ordered, True, key=lambda tensor: error_alone(tensor) > tolerance)
    return (ordered[place], error_alone(ordered[place])) if place < len(ordered) else None


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m tfmini.check", description=__doc__)
    parser.add_argument("model", metavar="MODEL", help="a GraphDef, a SavedModel folder or a .meta")
    parser.add_argument(
        "--input",
        action="append",
        default=[],
        metavar="FEED",
        help="FILE.npz, NAME=FILE.npy or NAME=random:1x8; the other inputs are random",
    )
    parser.add_argument("--output", action="append", metavar="NAME", help="default: the model's outputs")
    parser.add_argument("--signature", metavar="KEY")
    parser.add_argument("--tags", type=lambda text: text.split(","), default=[], metavar="A,B")
    parser.add_argument("--plugin", action="append", default=[], metavar="FILE", help="custom ops for tfmini")
    parser.add_argument("--device", default="auto", help="tfmini's: auto, cpu, gpu or gpu:N")
    parser.add_argument("--precision", default="fp32", help="tfmini's: fp32, tf32, fp16 or bf16")
    parser.add_argument("--tolerance", type=float, default=1e-4, help="as a share of the largest value (default: 1e-4)")
    parser.add_argument("--runs", type=int, default=10, help="how many to time (default: 10)")
    return parser.parse_args(arguments)


def check(options: argparse.Namespace) -> bool:
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
    from tfmini.check import reference

    model = tfmini.Model(options.model, signature=options.signature, tags=options.tags, plugins=options.plugin)
    feeds = read_feeds(model, options.input)
    by_name = {tensor.name: tensor for tensor in model.outputs}
    outputs = [by_name.get(name) or model.describe(name) for name in options.output or by_name]

    def new_session() -> tfmini.Session:
        return tfmini.Session(model, device=options.device, precision=options.precision)

    session = new_session()
    run_theirs = reference.load(model, options.tags).prepare(feeds, outputs)
    errors = [error_of(*pair) for pair in zip(session.run(outputs, feeds), run_theirs(), strict=True)]
    for tensor, error in zip(outputs, errors, strict=True):
        print(f"{escaped(tensor.name)}: error {error:.2g}, {'agrees' if error <= options.tolerance else 'differs'}")
    runs = max(options.runs, 1)
    print(f"TensorFlow: {median_ms(run_theirs, runs):.3f} ms")
    print(f"tfmini: {median_ms(lambda: session.run(outputs, feeds), runs):.3f} ms")
    if all(error <= options.tolerance for error in errors):
        return True
    unchanged = reference.load(model, options.tags)
    first = first_difference(
        model.tensors(),
        lambda tensors: list(new_session().run(list(tensors), feeds)),
        lambda tensors: unchanged.prepare(feeds, tensors)(),
        options.tolerance,
    )
    if first is None:
        print("No earlier node that both can give differs.")
    else:
        print(f"The first node that differs is {escaped(first[0].tensor)}, with an error of {first[1]:.2g}.")
    return False


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    try:
        return 0 if check(options) else 1
    except ModuleNotFoundError as error:
        print(f"error: the check needs TensorFlow: {error}", file=sys.stderr)
    except Exception as error:  # Such as TensorFlow's, for a model that it cannot run.
        print(f"error: {type(error).__name__}: {escaped(str(error), chr(10))}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
