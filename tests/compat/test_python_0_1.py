"""A program of release 0.1 that uses all of the Python package."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import tfmini

ROOT = Path(__file__).resolve().parents[2]
MODELS = ROOT / "tests/data/models"
X = [[1, 10, 100]]
AFFINE = [[531.5, 641.5]]


def has_fields(value, kind, names):
    return isinstance(value, kind) and set(names.split()) <= {field.name for field in dataclasses.fields(value)}


def test_a_model_takes_every_option(tmp_path):
    model = tfmini.Model(
        MODELS / "saved_v1",
        signature="serving_default",
        tags=["serve"],
        op_lists=[MODELS / "ops.pb"],
        plugins=[],
        strict=False,
        restore=True,
        limits={"memory_bytes": 1 << 30},
        allow_read=[MODELS],
        timeout=600,
    )
    assert tfmini.Session(model).run("scores", {"features": X}).tolist() == AFFINE
    doubled = tfmini.Model(source=str(MODELS / "v2/model.ckpt-7.meta"), checkpoint=MODELS / "doubled/model.ckpt")
    doubled.freeze(tmp_path / "frozen.pb", inputs=["x"], outputs=["y"])
    assert tfmini.Session((tmp_path / "frozen.pb").read_bytes()).run("y", {"x": X}).tolist() == [[1063, 1283]]


def test_a_model_describes_itself():
    model = tfmini.Model(MODELS / "frozen.pb")
    x = model.inputs[0]
    assert (x.name, x.tensor, x.dtype, x.shape, x.has_default) == ("x:0", "x:0", "float32", (None, 3), False)
    assert isinstance(x, tfmini.TensorInfo)
    assert model.outputs[0].tensor == model.describe("y").tensor == model.get_tensor_by_name("y:0").tensor
    node = model.get_operation_by_name("y")
    assert isinstance(node, tfmini.Operation) and node.name == "y" and node.outputs[0].tensor == "y:0"

    report = tfmini.Model(MODELS / "saved_v1").inspect()
    names = "format producer nodes functions oldest_release newest_release release_evidence inputs outputs signatures"
    assert has_fields(report, tfmini.ModelReport, names + " op_counts missing_ops merges adaptations warnings")
    assert has_fields(report.signatures[0], tfmini.Signature, "key inputs outputs")
    missing = tfmini.Model(ROOT / "examples/add_one/graph.pbtxt").inspect().missing_ops[0]
    assert has_fields(missing, tfmini.Finding, "op text first_node nodes") and missing.op == "AddOne"


def test_a_session_takes_every_option():
    with tfmini.Session(
        graph=MODELS / "frozen.pb",
        device="cpu",
        threads=1,
        precision="tf32",
        deterministic=True,
        disable=tfmini.optimizations(),
        timeout=600,
        stream=None,
        results_on_device=False,
    ) as session:
        session.cancel()
        results = session.run(fetches={"y": [session.graph.outputs[0]]}, feed_dict={session.graph.inputs[0]: X})
        assert results["y"][0].tolist() == AFFINE
        profile = session.profile(fetches="y", feed_dict={"x": X})
    session.close()
    assert has_fields(profile, tfmini.Profile, "steps events")
    assert has_fields(
        profile.steps[0], tfmini.StepInfo, "op nodes backend kernel declined loop_depth reads feeds fetches"
    )
    assert has_fields(profile.events[0], tfmini.StepEvent, "step start_us duration_us device_us")


def test_errors_warnings_and_devices():
    with pytest.raises(tfmini.Error) as raised:
        tfmini.Model(MODELS / "frozen.pb").describe("absent")
    assert raised.value.code == "not_found"
    assert issubclass(tfmini.ModelWarning, UserWarning) and tfmini.__version__[0].isdigit()
    devices = tfmini.list_devices()
    assert has_fields(devices, tfmini.DeviceReport, "gpus problem driver cuda cudnn cublas")
    assert has_fields(
        tfmini.GpuInfo(0, "", "", 0, 0), tfmini.GpuInfo, "ordinal name architecture total_bytes free_bytes"
    )


def test_the_predictor_takes_every_option():
    pytest.importorskip("ray")
    from tfmini.ray import Predictor

    predictor = Predictor(
        model=MODELS / "frozen.pb",
        inputs={"x": "features"},
        outputs={"scores": "y"},
        feeds={},
        keep=["id"],
        model_options={"strict": False},
        session_options={"threads": 1},
    )
    result = predictor({"features": np.array(X), "id": np.array([7])})
    assert {name: column.tolist() for name, column in result.items()} == {"id": [7], "scores": AFFINE}
