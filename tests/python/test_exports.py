"""Calling signatures, pickling, and the check against TensorFlow."""

import copy
import importlib.util
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tfmini
from graphs import MODELS

EXPORTS = MODELS.parent / "exports"
ROW, ANSWER = [[1, 10, 100]], [[531.5, 641.5]]
needs_tensorflow = pytest.mark.skipif(not importlib.util.find_spec("tensorflow"), reason="no TensorFlow")


def test_a_session_is_called_like_a_signature():
    session = tfmini.Session(EXPORTS / "nested")
    assert session(x=ROW, doubled=False)["y"].tolist() == ANSWER
    assert session.run_signature("by_rows", x=ROW)["y"].tolist() == ANSWER
    assert tfmini.Session(EXPORTS / "object")(ROW)["output_0"].tolist() == ANSWER
    with pytest.raises(tfmini.Error, match="by name: .*'doubled'"):
        session(ROW)
    with pytest.raises(tfmini.Error, match="no input 'doubled'"):
        session.run_signature("by_rows", doubled=True)


def test_freezing_fixes_values(tmp_path):
    tfmini.Model(EXPORTS / "nested").freeze(tmp_path / "fixed.pb", fixed={"doubled": False})
    assert tfmini.Session(tmp_path / "fixed.pb")(ROW)["y:0"].tolist() == ANSWER


@pytest.mark.parametrize("name", ["saved_v1", "v2", "v2/model.ckpt-7.meta", "frozen.pb"])
def test_a_pickled_model_needs_no_files(name, tmp_path):
    shutil.copytree(MODELS, tmp_path / "models")
    model = tfmini.Model(tmp_path / "models" / name)
    pickled = pickle.dumps(model)
    shutil.rmtree(tmp_path / "models")
    again = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert tfmini.Session(again).run("y:0", {"x:0": ROW}).tolist() == ANSWER
    assert copy.deepcopy(model) is model
    with pytest.raises(pickle.PicklingError, match="changed or gone"):
        pickle.dumps(model)


def test_pickling_keeps_bytes_and_options():
    model = pickle.loads(pickle.dumps(tfmini.Model((MODELS / "frozen.pb").read_bytes())))
    assert tfmini.Session(model).run("y:0", {"x:0": ROW}).tolist() == ANSWER
    lookup = pickle.loads(pickle.dumps(tfmini.Model(MODELS / "saved_v2", signature="lookup")))
    assert [ids.tolist() for ids in tfmini.Session(lookup)(["cherry"]).values()] == [[2]]


def check(*arguments):
    done = subprocess.run([sys.executable, "-m", "tfmini.check", *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@needs_tensorflow
@pytest.mark.parametrize("model", [MODELS / "frozen.pb", MODELS / "saved_v1", MODELS / "v2", EXPORTS / "object"])
def test_the_check_agrees_and_prints_both_times(model):
    status, text = check(model)
    assert status == 0, text
    assert re.search(r"agrees\nTensorFlow: [\d.]+ ms\ntfmini: [\d.]+ ms", text)


@needs_tensorflow
def test_the_check_names_the_first_node_that_differs(tmp_path):
    import tensorflow as tf

    class Noisy(tf.Module):
        @tf.function
        def layer(self, x):
            return tf.tanh(x) + tf.random.uniform(tf.shape(x), name="noise")

        @tf.function(input_signature=[tf.TensorSpec([None, 3])])
        def serve(self, x):
            return {"y": tf.exp(self.layer(x * 2))}

    module = Noisy()
    tf.saved_model.save(module, tmp_path / "noisy", module.serve)
    np.save(tmp_path / "x.npy", np.ones((2, 3), "float32"))
    status, text = check(tmp_path / "noisy", "--input", tmp_path / "x.npy")
    assert status == 1
    assert re.search(r"first node that differs is \S+/noise/RandomUniform:0", text), text
