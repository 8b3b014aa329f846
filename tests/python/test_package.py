"""The installed wheel: its command, its types, and its neighbours."""

import importlib.metadata
import importlib.util
import itertools
import subprocess
import sys
from pathlib import Path

import pytest
import tfmini
from graphs import DETECTOR, MODELS

# Each library does work that uses its own copies of Protocol Buffers, oneDNN, OpenMP or the codecs.
USES = {
    "tfmini": f"""
session = tfmini.Session({str(DETECTOR / "shapes.pb")!r}, device="cpu", threads=2)
assert session.run("num_detections", {{"image_tensor": numpy.zeros((1, 96, 96, 3), "uint8")}}).shape == (1,)
assert tfmini.Session({str(MODELS / "saved_v2")!r}).graph.inputs
""",
    "tensorflow": """
assert tensorflow.nn.conv2d(tensorflow.ones([1, 9, 9, 8]), tensorflow.ones([3, 3, 8, 8]), 1, "VALID")[0, 0, 0, 0] == 72
""",
    "cv2": f"""
assert cv2.GaussianBlur(cv2.imread({str(DETECTOR / "picture.png")!r}), (5, 5), 0).ndim == 3
""",
}


@pytest.mark.parametrize(
    "order", [*itertools.permutations(["tfmini", "tensorflow"]), *itertools.permutations(["tfmini", "cv2"])]
)
def test_it_works_beside_another_library(order):
    if not all(map(importlib.util.find_spec, order)):
        pytest.skip(f"{order} are not both installed")
    script = "import numpy\n" + "".join(f"import {name}\n{USES[name]}" for name in order) + USES[order[0]]
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stderr


def test_the_command_passes_on_arguments_and_status():
    command = [sys.executable, "-m", "tfmini", MODELS / "frozen.pb"]
    assert "531.5" in subprocess.check_output([*command, "--input", "x=[[1,10,100]]"], text=True)
    assert subprocess.run([*command, "--novel"], capture_output=True).returncode == 2


def test_the_stubs_and_licences_are_installed():
    files = {file.name for file in importlib.metadata.files("tfmini")}
    assert {"py.typed", "_native.pyi", "nanobind.txt", "libeigen3-dev.txt", "tfmini-run"} <= files
    stub = (Path(tfmini.__file__).parent / "_native.pyi").read_text()
    for owner in [tfmini._native, tfmini._native.Model, tfmini._native.Session]:
        assert [name for name in dir(owner) if not name.startswith("_") and name not in stub] == []
