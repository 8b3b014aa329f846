"""Runs one case on TensorFlow's plain CPU kernels."""

from __future__ import annotations

import re
import timeit
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.case import Case
from tools.differential.choices import RejectedError
from tools.differential.tensors import array

_NO_KERNEL = re.compile(r"No OpKernel was registered|No registered '\w+' OpKernel|Could not find device for node")
_NO_ANSWER = (tf.errors.UnimplementedError, tf.errors.ResourceExhaustedError, tf.errors.InternalError)
_TIMED_RUNS = 5


class RefusedError(Exception):
    """TensorFlow holds the case to be invalid."""


def _config() -> Any:
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=-1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.experimental.mlir_bridge_rollout = config.experimental.MLIR_BRIDGE_ROLLOUT_DISABLED
    return config


def _gist(message: str) -> str:
    lines = [line.strip() for line in re.sub(r"\{\{.*?\}\}", "", message).splitlines() if line.strip()]
    return lines[0][:200] if lines else ""


def _tensor_name(name: str) -> str:
    return name if ":" in name else f"{name}:0"


def _run(case: Case) -> list[np.ndarray]:
    """Raises ValueError if the import fails."""
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(case.graph, name="")
    try:
        fetches = [graph.as_graph_element(_tensor_name(name)) for name in case.fetches]
        feeds = {_tensor_name(name): array(value) for name, value in case.feeds.items()}
        with tf.compat.v1.Session(graph=graph, config=_config()) as session:
            results = session.run(fetches, feeds)
    except ValueError as error:  # A feed that does not fit its Placeholder.
        raise RefusedError(_gist(str(error))) from None
    except tf.errors.OpError as error:
        cause = error.__context__ if isinstance(error.__context__, tf.errors.OpError) else error
        if isinstance(error, _NO_ANSWER) or _NO_KERNEL.search(cause.message):
            raise RejectedError(_gist(cause.message)) from None
        raise RefusedError(_gist(cause.message)) from None
    return [array(result, fetch.dtype.base_dtype) for result, fetch in zip(results, fetches)]


def with_constants_fed(case: Case) -> Case:
    """No value and no shape is known ahead, so nothing can be folded."""
    graph, feeds = type(case.graph)(), dict(case.feeds)
    graph.CopyFrom(case.graph)
    for node in graph.node:
        if node.op == "Const" and not node.input:
            feeds[f"{node.name}:0"] = tf.make_ndarray(node.attr["value"].tensor)
            node.op = "Placeholder"
            del node.attr["value"]
        if node.op == "Placeholder":
            node.attr["shape"].shape.CopyFrom(tf.TensorShape(None).as_proto())
    return Case(graph, feeds, case.fetches)


def run_case(case: Case) -> list[np.ndarray]:
    """The fetched values. Raises RefusedError for an invalid case, RejectedError if TensorFlow has no clear answer."""
    try:
        return _run(case)
    except tf.errors.OpError as error:
        raise RejectedError(_gist(error.message)) from None
    except ValueError as error:
        message = _gist(str(error))
    # Shape inference is stricter than some kernels. A case is invalid only if it also fails with its shapes hidden.
    try:
        _run(with_constants_fed(case))
    except ValueError:
        raise RefusedError(message) from None
    raise RejectedError(f"only shape inference refuses it: {message}")


def time_case(case: Case) -> float:
    """The seconds of the quickest of some runs. Raises RejectedError if there is no answer."""
    feeds = [array(value) for value in case.feeds.values()]
    try:
        with tf.Graph().as_default(), tf.compat.v1.Session(config=_config()) as session:
            tf.import_graph_def(case.graph, name="")
            call = session.make_callable([*map(_tensor_name, case.fetches)], [*map(_tensor_name, case.feeds)])
            return min(timeit.repeat(lambda: call(*feeds), number=1, repeat=_TIMED_RUNS))
    except (ValueError, tf.errors.OpError) as error:
        raise RejectedError(_gist(str(error))) from None
