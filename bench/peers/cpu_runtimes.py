"""Each function loads a case into one runtime, and returns a function that runs it once."""

from __future__ import annotations

import subprocess
import sys
from importlib.util import find_spec
from typing import Any, Callable

import numpy as np

from bench.peers.case import Absent, Case, tensor_name


def load_tensorflow(tf: Any, case: Case, feeds: dict[str, np.ndarray]) -> Callable[[], list[np.ndarray]]:
    graph = tf.Graph()
    with graph.as_default():
        tf.import_graph_def(tf.compat.v1.GraphDef.FromString(case.graph.read_bytes()), name="")
    config = tf.compat.v1.ConfigProto(
        intra_op_parallelism_threads=case.threads, inter_op_parallelism_threads=-1, device_count={"GPU": 0}
    )
    session = tf.compat.v1.Session(graph=graph, config=config)
    call = session.make_callable([tensor_name(name) for name in case.fetches()], [tensor_name(name) for name in feeds])
    return lambda: call(*feeds.values())


def load_openvino(ov: Any, case: Case, feeds: dict[str, np.ndarray]) -> Callable[[], list[np.ndarray]]:
    core = ov.Core()
    whole = core.read_model(case.graph)
    whole.reshape({tensor_name(name): list(value.shape) for name, value in feeds.items()})
    parameters = [whole.input(tensor_name(name)).node for name in feeds]
    model = ov.Model(whole.add_outputs([tensor_name(name) for name in case.fetches()]), parameters)
    config = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": case.threads}
    config["INFERENCE_PRECISION_HINT"] = "bf16" if case.precision == "bf16" else "f32"
    request = core.compile_model(model, "CPU", config).create_infer_request()
    values = list(feeds.values())
    return lambda: list(request.infer(values, share_inputs=True, share_outputs=True).to_tuple())


def convert_to_onnx(case: Case) -> None:
    """Writes graph.onnx for the feeds' shapes, unless it is there and up to date."""
    converted = case.graph.with_suffix(".onnx")
    sources = (case.graph, case.folder / "inputs.npz")
    if converted.exists() and all(converted.stat().st_mtime >= source.stat().st_mtime for source in sources):
        return
    if find_spec("tf2onnx") is None:
        raise Absent("there is no graph.onnx, and tf2onnx is not installed")
    shapes = {tensor_name(name): ",".join(map(str, value.shape)) for name, value in case.feeds().items()}
    inputs = ",".join(f"{name}[{dims}]" if dims else name for name, dims in shapes.items())
    outputs = ",".join(map(tensor_name, case.fetches()))
    command = [sys.executable, "-m", "tf2onnx.convert", "--opset=18", f"--graphdef={case.graph}"]
    command += [f"--inputs={inputs}", f"--outputs={outputs}", f"--output={converted}"]
    if subprocess.run(command).returncode != 0:
        raise RuntimeError("tf2onnx cannot convert the graph")


def load_onnxruntime(ort: Any, case: Case, feeds: dict[str, np.ndarray]) -> Callable[[], list[np.ndarray]]:
    options = ort.SessionOptions()
    options.intra_op_num_threads = case.threads
    session = ort.InferenceSession(case.graph.with_suffix(".onnx"), options, providers=["CPUExecutionProvider"])
    named = {tensor_name(name): value for name, value in feeds.items()}
    fetches = [tensor_name(name) for name in case.fetches()]
    return lambda: session.run(fetches, named)
