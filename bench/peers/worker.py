"""Times one peer on one case, in a process that does nothing else. Its arguments: a JSON request, a reply file."""

from __future__ import annotations

import importlib
import json
import math
import os
import re
import sys
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Callable

import numpy as np

from bench.peers.case import Absent, Case
from bench.peers.cpu_runtimes import convert_to_onnx, load_onnxruntime, load_openvino, load_tensorflow
from bench.peers.gpu_runtimes import load_pytorch


@dataclass(frozen=True)
class Peer:
    module: str
    device: str
    load: Callable[[Any, Case, dict[str, np.ndarray]], Callable[[], list[np.ndarray]]]
    environment: dict[str, str] = field(default_factory=dict)
    # Work that is done once for a model, and not counted.
    convert: Callable[[Case], None] | None = None


PEERS = {
    "tensorflow": Peer("tensorflow", "cpu", load_tensorflow, {"TF_ENABLE_ONEDNN_OPTS": "1"}),
    "tensorflow-eigen": Peer("tensorflow", "cpu", load_tensorflow, {"TF_ENABLE_ONEDNN_OPTS": "0"}),
    "openvino": Peer("openvino", "cpu", load_openvino),
    "onnxruntime": Peer("onnxruntime", "cpu", load_onnxruntime, {"ORT_DISABLE_TELEMETRY": "1"}, convert_to_onnx),
    "pytorch": Peer("torch", "gpu", load_pytorch),
}


def time_runs(run: Callable[[], object], least_runs: int, seconds: float) -> list[float]:
    """Sorted, in milliseconds."""
    times: list[float] = []
    total = 0.0
    while len(times) < least_runs or total < seconds:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
        total += times[-1]
    return sorted(1000 * each for each in times)


def peak_rss_mb() -> float:
    """getrusage will not do: its peak survives exec."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(peer: Peer, case: Case) -> dict[str, Any]:
    """Warms up and times as tfmini-bench does."""
    if find_spec(peer.module) is None:
        raise Absent(f"{peer.module} is not installed")
    os.environ.update(peer.environment)
    if peer.convert is not None:
        peer.convert(case)
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # Or importing OpenVINO reports to its makers.
    module = importlib.import_module(peer.module)
    feeds = case.feeds()
    start = time.perf_counter()
    run = peer.load(module, case, feeds)
    loaded = time.perf_counter()
    run()
    first_run = time.perf_counter() - loaded
    time_runs(run, 10 if case.device == "gpu" else 2, 0.2 * case.seconds)
    times = time_runs(run, 5, case.seconds)
    return {
        "version": module.__version__,
        "p50_ms": times[math.ceil(0.5 * len(times)) - 1],
        "p99_ms": times[math.ceil(0.99 * len(times)) - 1],
        "load_ms": 1000 * (loaded - start),
        "first_run_ms": 1000 * first_run,
        "peak_rss_mb": peak_rss_mb(),
        "error": case.error(run()),
    }


def main(request: str, reply: str) -> None:
    fields = json.loads(request)
    peer = PEERS[fields.pop("runtime")]
    try:
        result = measure(peer, Case(Path(fields.pop("folder")), **fields))
    except Absent as reason:
        result = {"status": "absent", "detail": str(reason)}
    except Exception as error:  # Each runtime has exceptions of its own.
        result = {"status": "failed", "detail": f"{type(error).__name__}: {error}"}
    Path(reply).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
