"""Throughput, with the server on processor 0 and the load on processor 1."""

from __future__ import annotations

import json
import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Sequence

import numpy as np
from tensorflow_serving.apis import prediction_service_pb2_grpc

from tools.serving import models
from tools.serving.clients import predict_request
from tools.serving.server import serving

_ON_FIRST = ["taskset", "-c", "0"]
_SECONDS = 5


def _rest(command: Sequence[str], model: Path, width: int, *flags: str) -> float:
    script = model.with_suffix(".lua")
    body = json.dumps({"instances": np.random.default_rng(0).normal(size=(1, width)).astype(np.float32).tolist()})
    script.write_text(f"wrk.method = 'POST'\nwrk.body = '{body}'\n")
    with serving([*_ON_FIRST, *command], model, "--model_name=m", *flags) as server:
        load = ["wrk", "-t1", "-c32", f"-d{_SECONDS}", "-s", str(script), server.url("m:predict")]
        report = subprocess.check_output(load, text=True)
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.findall(r"Requests/sec:\s*(\S+)", report)[0])


def _resnet(command: Sequence[str], folder: Path) -> None:
    model, pixels = folder / "graph.pb", np.load(folder / "inputs.npz")
    request = predict_request({"name": "graph"}, input=pixels[pixels.files[0]])
    with serving([*_ON_FIRST, *command], model) as server, ThreadPoolExecutor(2) as pool:
        stub = prediction_service_pb2_grpc.PredictionServiceStub(server.channel())
        for _ in range(3):
            alone = [*_ON_FIRST, "build/tfmini-run", str(model), "--input", str(folder / "inputs.npz"), "--json"]
            report = json.loads(subprocess.check_output([*alone, "--benchmark", "100"]))
            start = time.monotonic()
            list(pool.map(lambda _: stub.Predict(request, 60), range(100)))
            served = 100 / (time.monotonic() - start)
            print(f"resnet50: {served:.1f} a second over gRPC, {1000 / report['benchmark']['median_ms']:.1f} alone")


def measure(command: Sequence[str], folder: Path) -> None:
    subprocess.run(["build/tfmini-bench", "--model=tiny_mlp", "--model=resnet50", "--export", folder], check=True)
    models.save_mlp(folder / "wide", [64, 2048, 2048, 2048, 10])
    os.sched_setaffinity(0, {1})
    print(f"tiny MLP: {_rest(command, folder / 'tiny_mlp/graph.pb', 64):.0f} requests a second")
    plain, batched = (_rest(command, folder / "wide", 64, *flags) for flags in ([], ["--enable_batching"]))
    print(f"wide MLP: {plain:.0f} requests a second, and {batched:.0f} with batching")
    _resnet(command, folder / "resnet50")
