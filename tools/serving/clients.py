"""The gRPC stubs of tensorflow-serving-api, and curl, against TensorFlow's own answers."""

from __future__ import annotations

import base64
import subprocess
from pathlib import Path
from typing import Any, Sequence

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import (
    classification_pb2,
    get_model_metadata_pb2,
    get_model_status_pb2,
    inference_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_log_pb2,
    prediction_service_pb2_grpc,
    regression_pb2,
)

from tools.serving import models
from tools.serving.server import Server, serving


def predict_request(spec: dict[str, Any], **inputs: Any) -> Any:
    return predict_pb2.PredictRequest(
        model_spec=spec, inputs={key: tf.make_tensor_proto(x) for key, x in inputs.items()}
    )


def _b64(data: bytes) -> dict[str, str]:
    return {"b64": base64.b64encode(data).decode()}


def _same(got: Any, want: Any) -> None:
    want = np.asarray(want)
    if want.dtype.kind == "f":
        np.testing.assert_allclose(np.asarray(got), want, 1e-5, strict=False)
    else:
        assert [*map(tf.compat.as_str_any, np.ravel(got))] == [*map(tf.compat.as_str_any, want.ravel())], (got, want)
    assert np.shape(got) == want.shape


def _pictures(server: Server, stub: Any, folder: Path) -> None:
    loaded = tf.saved_model.load(str(folder))
    pixels = np.random.default_rng(1).integers(0, 256, (2, 16, 16, 3), np.uint8)
    files = [tf.io.encode_png(picture).numpy() for picture in pixels]
    want = loaded.signatures["serving_default"](image_bytes=tf.constant(files))
    outputs = stub.Predict(predict_request({"name": "pictures"}, image_bytes=files), 10).outputs
    _same(outputs["scores"].float_val, want["scores"].numpy().ravel())
    assert outputs["echo_bytes"].string_val == [b"\x89PNG"] * 2
    request = predict_request({"name": "pictures", "signature_name": "pixels"}, pixels=pixels)
    request.output_filter.append("best")
    outputs = stub.Predict(request, 10).outputs
    assert list(outputs) == ["best"]
    _same(tf.make_ndarray(outputs["best"]), want["best"])
    rows = server.curl("pictures:predict", {"instances": [*map(_b64, files)]})[1]["predictions"]
    _same([row["scores"] for row in rows], want["scores"])
    assert rows[0]["echo_bytes"] == _b64(b"\x89PNG")
    body = {"signature_name": "pixels", "inputs": pixels.tolist()}
    _same(server.curl("pictures:predict", body)[1]["outputs"]["scores"], want["scores"])


def _mixed(server: Server, stub: Any, folder: Path) -> None:
    inputs: dict[str, Any] = {
        "tag": ["foo", 'b"är\n'],
        "signal": [[0.1, np.nan, 3.0], [np.inf, -np.inf, 1e-30]],
        "sensor": np.array([[[1, 2], [3, 4]], [[2**60, 1], [-6, 8]]]),
        "flag": [True, False],
    }
    loaded = tf.saved_model.load(str(folder))
    want = loaded.signatures["serving_default"](**{key: tf.constant(x) for key, x in inputs.items()})
    outputs = stub.Predict(predict_request({"name": "mixed"}, **inputs), 10).outputs
    inputs["sensor"] = inputs["sensor"].tolist()
    columns = server.curl("mixed:predict", {"inputs": inputs})[1]["outputs"]
    instances = [{key: x[i] for key, x in inputs.items()} for i in range(2)]
    rows = server.curl("mixed:predict", {"instances": instances})[1]["predictions"]
    for key, value in want.items():
        for got in tf.make_ndarray(outputs[key]), columns[key], [row[key] for row in rows]:
            _same(got, value)
    assert server.curl("mixed:predict", {"signature_name": "scalar", "inputs": 1}) == (200, {"outputs": 1 / 3})


def _examples(server: Server, stub: Any, folder: Path) -> None:
    def example(**features: Any) -> Any:
        return tf.train.Example(features={"feature": {key: tf.train.Feature(**x) for key, x in features.items()}})

    examples = [example(x={"float_list": {"value": [x]}}) for x in (1.0, 2.0)]
    context = example(tag={"bytes_list": {"value": [b"\xff\x00"]}})
    loaded = tf.saved_model.load(str(folder))
    serialized = tf.constant([context.SerializeToString() + each.SerializeToString() for each in examples])
    want = loaded.signatures["classify"](serialized)
    values = loaded.signatures["regress"](serialized)["outputs"].numpy().ravel()
    given = {"example_list_with_context": {"examples": examples, "context": context}}
    specs = {method: {"name": "examples", "signature_name": method} for method in ("classify", "regress")}
    classes = stub.Classify(classification_pb2.ClassificationRequest(model_spec=specs["classify"], input=given), 10)
    _same([[each.score for each in row.classes] for row in classes.result.classifications], want["scores"])
    _same([[each.label for each in row.classes] for row in classes.result.classifications], want["classes"])
    regressions = stub.Regress(regression_pb2.RegressionRequest(model_spec=specs["regress"], input=given), 10)
    _same([each.value for each in regressions.result.regressions], values)
    tasks = [{"model_spec": spec, "method_name": f"tensorflow/serving/{method}"} for method, spec in specs.items()]
    both = stub.MultiInference(inference_pb2.MultiInferenceRequest(tasks=tasks, input=given), 10).results
    assert (both[0].classification_result, both[1].regression_result) == (classes.result, regressions.result)

    body = {"context": {"tag": _b64(b"\xff\x00")}, "examples": [{"x": 1.0}, {"x": [2]}]}
    _same(server.curl("examples/versions/1:regress", {"signature_name": "regress", **body})[1]["results"], values)
    results = server.curl("examples/labels/stable:classify", {"signature_name": "classify", **body})[1]["results"]
    assert results == [[["low", -y], ["high", y]] for y in values]
    assert server.curl("examples:predict", {"instances": [1.0, 2.0, 5.0]}) == (200, {"predictions": [3.5, 4.0, 5.5]})


def _descriptions(server: Server, stub: Any) -> None:
    spec = {"name": "examples"}
    request = get_model_status_pb2.GetModelStatusRequest(model_spec=spec)
    versions = model_service_pb2_grpc.ModelServiceStub(server.channel()).GetModelStatus(request, 10)
    assert [(each.version, each.state) for each in versions.model_version_status] == [(2, 30), (1, 30)]
    status = {"version": "1", "state": "AVAILABLE", "status": {"error_code": "OK", "error_message": ""}}
    assert server.curl("examples/versions/1") == (200, {"model_version_status": [status]})
    request = get_model_metadata_pb2.GetModelMetadataRequest(model_spec=spec, metadata_field=["signature_def"])
    signatures = get_model_metadata_pb2.SignatureDefMap()
    assert stub.GetModelMetadata(request, 10).metadata["signature_def"].Unpack(signatures)
    assert signatures.signature_def["regress"].method_name == "tensorflow/serving/regress"
    metadata = server.curl("examples/metadata")[1]
    assert metadata["model_spec"] == {"name": "examples", "signature_name": "", "version": "2"}
    x = metadata["metadata"]["signature_def"]["signature_def"]["serving_default"]["inputs"]["x"]
    assert x["dtype"] == "DT_FLOAT" and x["tensor_shape"]["dim"][0] == {"size": "-1", "name": ""}
    assert server.channel().unary_unary("/grpc.health.v1.Health/Check")(b"", 10) == b"\x08\x01"
    assert server.curl("half:predict", {"instances": [1.0]})[0] == 404
    assert stub.Predict.future(predict_request({"name": "half"}), 10).code() == grpc.StatusCode.NOT_FOUND


def _tls(command: Sequence[str], folder: Path) -> None:
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    names = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", str(key), "-out", str(certificate)]
    subprocess.run(make + names, check=True, capture_output=True)
    pem = certificate.read_text()
    (folder / "ssl").write_text(
        f"server_key: {key.read_text()!r} server_cert: {pem!r} custom_ca: {pem!r} client_verify: true"
    )
    with serving(command, folder / "examples", f"--ssl_config_file={folder / 'ssl'}") as server:
        for own, code in ((key.read_bytes(), pem.encode()), grpc.StatusCode.OK), ((), grpc.StatusCode.UNAVAILABLE):
            credentials = grpc.ssl_channel_credentials(pem.encode(), *own)
            channel = grpc.secure_channel(f"127.0.0.1:{server.grpc_port}", credentials, [("grpc.enable_http_proxy", 0)])
            stub = prediction_service_pb2_grpc.PredictionServiceStub(channel)
            assert stub.Predict.future(predict_request({"name": "examples"}, x=[[1.0]]), 10).code() == code


def check(command: Sequence[str], folder: Path) -> None:
    models.save_pictures(folder / "pictures/1")
    models.save_mixed(folder / "mixed/1")
    for version in 1, 2:
        models.save_examples(folder / f"examples/{version}")
    (folder / "examples/2/assets.extra").mkdir()
    with tf.io.TFRecordWriter(str(folder / "examples/2/assets.extra/tf_serving_warmup_requests")) as writer:
        log = prediction_log_pb2.PredictionLog(predict_log={"request": predict_request({"name": "any"}, x=[[1.0]])})
        writer.write(log.SerializeToString())
    own = {"examples": "model_version_policy { all {} } version_labels { key: 'stable' value: 1 }"}
    configs = [
        f"config {{ name: '{name}' base_path: '{folder / name}' model_platform: 'tensorflow' {own.get(name, '')} }}"
        for name in ("pictures", "mixed", "examples")
    ]
    (folder / "config").write_text(f"model_config_list {{ {' '.join(configs)} }}")
    for flags in [], ["--enable_batching"]:
        with serving(command, f"--model_config_file={folder / 'config'}", *flags) as server:
            stub = prediction_service_pb2_grpc.PredictionServiceStub(server.channel())
            _pictures(server, stub, folder / "pictures/1")
            _mixed(server, stub, folder / "mixed/1")
            _examples(server, stub, folder / "examples/1")
            _descriptions(server, stub)
    _tls(command, folder)
    print("clients: all answers are TensorFlow's")
