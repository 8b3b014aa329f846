"""Counts the arithmetic of a model's convolutions and matrix products, from one traced run on TensorFlow.

It is that of the graph as written: Winograd's method and attention that skips hidden keys do less.
"""

from __future__ import annotations

import argparse
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers.case import CASE_FILES, tensor_name
from bench.table import format_table

Shape = list[int]


def multiplications(node: Any, inputs: list[Shape], output: Shape) -> int:
    if node.op in ("Conv2D", "Conv3D"):
        return math.prod(output) * math.prod(inputs[1][:-1])
    if node.op == "DepthwiseConv2dNative":
        return math.prod(output) * math.prod(inputs[1][:2])
    if node.op in ("Conv2DBackpropInput", "Conv3DBackpropInputV2"):
        return math.prod(inputs[2]) * math.prod(inputs[1][:-1])
    if "MatMul" in node.op:
        return math.prod(output) * inputs[0][-2 if node.attr["transpose_a"].b or node.attr["adj_x"].b else -1]
    if node.op == "Einsum":
        operands, result = node.attr["equation"].s.decode().split("->")
        before, _, after = operands.split(",")[0].partition("...")
        sizes = {**dict(zip(before, inputs[0])), **dict(zip(after[::-1], inputs[0][::-1]))}
        return math.prod(output) * math.prod(size for axis, size in sizes.items() if axis not in result)
    return 0


def gflop(folder: Path) -> float:
    os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3")  # oneDNN would rename the ops.
    import tensorflow.compat.v1 as tf

    config, trace = tf.ConfigProto(), tf.RunMetadata()
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=True)
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        tf.import_graph_def(tf.GraphDef.FromString((folder / "graph.pb").read_bytes()), name="")
        feeds = {tensor_name(name): value for name, value in np.load(folder / "inputs.npz").items()}
        session.run([tensor_name(name) for name in np.load(folder / "expected.npz")], feeds, options, trace)
    nodes = {node.name: node for graph in trace.partition_graphs for node in graph.node}
    steps = [step for device in trace.step_stats.dev_stats for step in device.node_stats if step.output]
    shapes = {
        f"{step.node_name}:{output.slot}": [dim.size for dim in output.tensor_description.shape.dim]
        for step in steps
        for output in step.output
    }
    total = 0
    for node in (nodes[step.node_name] for step in steps):
        inputs = [shapes.get(tensor_name(name), []) for name in node.input]
        total += multiplications(node, inputs, shapes.get(f"{node.name}:0", []))
    return 2 * total / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m bench.arithmetic", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="as tfmini-bench --export writes them")
    parser.add_argument("--peak", type=float, required=True, help="the GFLOPS of the cores together")
    options = parser.parse_args()
    if not options.peak > 0:
        parser.error(f"--peak cannot be {options.peak}")
    for file in (folder / name for folder in options.folders for name in CASE_FILES):
        if not file.is_file():
            parser.error(f"there is no '{file}'; tfmini-bench --export writes such folders")
    lines = [["model", "gflop", "floor_ms"]]
    for folder in options.folders:
        work = gflop(folder)
        lines.append([folder.name, f"{work:.4g}", f"{1000 * work / options.peak:.4g}"])
    print(format_table(lines))


if __name__ == "__main__":
    main()
