"""Version changes under load, and bad requests."""

from __future__ import annotations

import gzip
import http.client
import json
import shutil
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Sequence

import grpc
import numpy as np
from tensorflow_serving.apis import prediction_service_pb2_grpc

from tools.serving import models
from tools.serving.clients import predict_request
from tools.serving.server import Server, serving

_WIDTHS = [8, 2048, 2048, 1]
_ZEROS = {"instances": [[0] * _WIDTHS[0]]}


def _load(server: Server, over_grpc: bool, done: threading.Event) -> list[float]:
    """The answers, which are the versions' numbers. A failed request raises."""
    answers = []
    connection = http.client.HTTPConnection("127.0.0.1", server.rest_port, timeout=60)
    stub = prediction_service_pb2_grpc.PredictionServiceStub(server.channel())
    request = predict_request({"name": "default"}, x=np.zeros((1, _WIDTHS[0]), np.float32))
    while not done.is_set():
        if over_grpc:
            answers.append(stub.Predict(request, 60).outputs["y"].float_val[0])
        else:
            connection.request("POST", "/v1/models/default:predict", json.dumps(_ZEROS))
            answers.append(json.load(connection.getresponse())["predictions"][0][0])
    return answers


def _await_state(server: Server, version: int, state: str) -> str:
    for _ in range(1200):
        for status in server.curl(f"default/versions/{version}")[1].get("model_version_status", []):
            if status["state"] == state:
                return str(status["status"]["error_message"])
        time.sleep(0.05)
    raise TimeoutError(f"version {version} is not {state}")


def versions(command: Sequence[str], folder: Path) -> None:
    broken, half_copied, last = 8, 14, 21
    for version in range(1, last + 1):
        models.save_mlp(folder / f"new/{version}", _WIDTHS, version)
    (folder / f"new/{broken}/saved_model.pb").write_bytes(b"broken")
    (folder / f"new/{half_copied}/variables").rename(folder / "variables")
    shutil.copytree(folder / "new/1", folder / "served/1")
    done, sizes = threading.Event(), []
    with serving(command, f"--model_base_path={folder / 'served'}") as server, ThreadPoolExecutor(4) as pool:
        loads = [pool.submit(_load, server, i % 2 == 0, done) for i in range(4)]
        try:
            for version in range(2, last + 1):
                shutil.copytree(folder / f"new/{version}", folder / f"served/{version}")
                if version in (broken, half_copied):
                    assert _await_state(server, version, "END")
                    assert server.curl("default:predict", _ZEROS)[1] == {"predictions": [[version - 1]]}
                if version == half_copied:
                    shutil.copytree(folder / "variables", folder / f"served/{version}/variables")
                if version != broken:
                    _await_state(server, version, "AVAILABLE")
                    _await_state(server, version - 1, "END")
                    time.sleep(0.3)
                    sizes.append(server.megabytes())
        finally:
            done.set()
        answers = [load.result() for load in loads]
    assert all(each == sorted(each) and each[-1] == last and broken not in each for each in answers)
    print(f"versions: {sum(map(len, answers))} requests, none lost; MB after each change: {sizes}")


def _post(body: bytes, headers: str = "", length: int | None = None) -> bytes:
    size = len(body) if length is None else length
    head = (
        f"POST /v1/models/default:predict HTTP/1.1\r\nHost: a\r\nConnection: close\r\n{headers}Content-Length: {size}"
    )
    return head.encode() + b"\r\n\r\n" + body


def abuse(command: Sequence[str], folder: Path) -> None:
    models.save_mlp(folder / "1", _WIDTHS, 1)
    good, rng = json.dumps(_ZEROS).encode(), np.random.default_rng(0)
    slow = json.dumps({"instances": _ZEROS["instances"] * 20000}).encode()
    # Each with whether its client waits for the answer.
    requests = [
        (_post(b"[" * 100000), True),
        (_post(b'{"instances": [' + b"0," * 3000000 + b"0]}"), True),
        (_post(b"", length=10**12), True),
        (_post(gzip.compress(b" " * 50_000_000), "Content-Encoding: gzip\r\n"), True),
        (_post(good, "X: " + "x" * 200000 + "\r\n"), True),
        (_post(good[:10], length=len(good)), False),
        (_post(slow), False),
    ]
    huge = predict_request({"name": "default"}, x=[[0.0]])
    huge.inputs["x"].tensor_shape.dim[0].size = 2**33
    limits = "--max_request_bytes=8M", "--max_pending_bytes=128M", "--limit=memory_bytes=512M"
    with serving(command, f"--model_base_path={folder}", *limits) as server:
        raw = server.channel().unary_unary("/tensorflow.serving.PredictionService/Predict")

        def send(number: int) -> None:
            kind, noise = number % 10, rng.bytes(200)
            if kind == 9:
                message = [noise, huge.SerializeToString(), bytes(9 << 20)][number % 3]
                assert raw.future(message, 30).code() != grpc.StatusCode.OK
                return
            request, waits = [*requests, (noise, False), (_post(noise), True)][kind]
            with socket.create_connection(("127.0.0.1", server.rest_port), 60) as connection, suppress(ConnectionError):
                connection.sendall(request)
                assert not waits or not connection.recv(12).endswith(b"200")

        start = time.monotonic()
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(send, range(1000)))
        assert server.curl("default:predict", _ZEROS) == (200, {"predictions": [[1.0]]})
        print(f"abuse: serving after {time.monotonic() - start:.0f} s; at most {server.megabytes('VmHWM')} MB")
