import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import tfmini
from graphs import MODELS, graph, node, placeholder, unary

pytest.importorskip("ray")
from tfmini.ray import Predictor  # noqa: E402


def isolated(*command):
    """Runs in a network that has loopback alone. All that the command starts ends with it."""
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    unshare = ["unshare", *as_root, "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    return [*unshare, "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && "$@"', "sh", *command]


def test_no_row_is_lost_or_doubled_when_a_worker_is_killed(tmp_path):
    if not shutil.which("unshare") or subprocess.run(isolated("true"), capture_output=True).returncode != 0:
        pytest.skip("no network namespace can be made")
    job = isolated(sys.executable, Path(__file__).with_name("ray_job.py"), tmp_path)
    environment = os.environ | {"RAY_USAGE_STATS_ENABLED": "0"}
    run = subprocess.run(job, env=environment, capture_output=True, text=True, timeout=600)
    assert run.returncode == 0, run.stderr

    rows = json.loads((tmp_path / "rows.json").read_text())
    assert sorted(rows) == [[n, [0.5 - 4 * n, -0.5 - 4 * n]] for n in range(2000)]
    loads = (tmp_path / "loads").read_text().split()
    assert os.readlink(tmp_path / "killed") in loads
    assert len(set(loads)) == len(loads) <= 4  # Of 80 batches.


def test_columns_that_are_not_fed_pass_through():
    result = Predictor(MODELS / "frozen.pb")({"id": np.array([7]), "x": np.array([[1, 10, 100]])})
    assert {name: column.tolist() for name, column in result.items()} == {"id": [7], "y": [[531.5, 641.5]]}


def test_a_model_with_a_fixed_batch_takes_any_number_of_rows():
    x = np.arange(14).reshape(7, 2)
    assert Predictor(unary("Neg", shape=[3, 2]))({"x": x})["y"].tolist() == (-x).tolist()


def test_rows_of_unequal_shapes_and_scalar_inputs_run_one_at_a_time():
    ragged = np.array([np.ones(1), np.ones(2)], dtype=object)
    assert [row.tolist() for row in Predictor(unary("Neg"))({"x": ragged})["y"]] == [[-1], [-1, -1]]
    words = np.array([b"a\0", b"bc"], dtype=object)
    assert Predictor(unary("StringUpper", "STRING", shape=[]))({"x": words})["y"].tolist() == [b"A\0", b"BC"]


def list_column(rows):
    column = np.empty(len(rows), dtype=object)
    for index, row in enumerate(rows):
        column[index] = list_column(row) if row.ndim > 1 else row
    return column


@pytest.mark.parametrize("shape", [(5, 3), (5, 2, 3)])
def test_a_list_column_of_equal_rows_runs_as_one_batch(shape):
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    predictor = Predictor(unary("Neg"))
    with mock.patch.object(tfmini.Session, "run", autospec=True, side_effect=tfmini.Session.run) as run:
        assert predictor({"x": list_column(x)})["y"].tolist() == (-x).tolist()
    assert run.call_count == 1


def test_fixed_feeds_go_with_every_batch():
    model = graph(placeholder("x"), placeholder("factor"), node("y", "Mul", "x", "factor"))
    assert Predictor(model, feeds={"factor": 3})({"x": np.array([1, 2])})["y"].tolist() == [3, 6]


def test_what_would_lose_rows_or_columns_is_refused():
    x = np.ones((2, 3))
    for model, batch, word in [
        (unary("Neg"), {"features": x}, "no column 'x'"),
        (unary("Neg"), {"x": x, "y": x}, "would replace"),
        (unary("Neg", shape=[2, -1]), {"x": list_column([np.ones(1), np.ones(2)])}, "differ in shape"),
        (unary("L2Loss"), {"x": x}, "batch of 2 rows"),
    ]:
        with pytest.raises(tfmini.Error, match=word):
            Predictor(model)(batch)
