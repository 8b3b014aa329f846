"""Writes tests/data/exports: models in the shapes that hubs and training scripts leave them in.

Usage: python -m tools.make_test_exports   (needs TensorFlow 2.19)

Each holds y = x @ w + b with the weights of make_test_models.py.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tools.make_test_models import B, W, new_session

v1 = tf.compat.v1
OUT = Path(__file__).resolve().parent.parent / "tests/data/exports"
ROWS = tf.TensorSpec([None, 3])


class Hub(tf.Module):
    """No signature."""

    def __init__(self) -> None:
        self.w, self.b = tf.Variable(W), tf.Variable(B)
        self.unused = tf.Variable(tf.cast([1.0], tf.dtypes.experimental.float8_e4m3fn))
        self.table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1, experimental_is_anonymous=True)
        self.table.insert(["apple", "banana", "cherry"], tf.range(3, dtype=tf.int64))
        for training in (True, False):
            self.__call__.get_concrete_function(ROWS, training)

    @tf.function
    def __call__(self, features: Any, training: bool = False) -> Any:
        return (features @ self.w + self.b) * (0.0 if training else 1.0)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def look_up(self, words: Any) -> dict[str, Any]:
        return {"ids": self.table.lookup(words)}


class Nested(tf.Module):
    def __init__(self) -> None:
        self.w, self.b = tf.Variable(W), tf.Variable(B)

    @tf.function
    def layer(self, x: Any) -> Any:
        return tf.matmul(x, self.w, name="product")

    @tf.function(input_signature=[ROWS, tf.TensorSpec([], tf.bool)], autograph=False)
    def serve(self, x: Any, doubled: Any) -> dict[str, Any]:
        y = tf.add(self.layer(x), self.b, name="sum")
        return {"y": tf.cond(doubled, lambda: tf.add(y, y, name="twice"), lambda: y)}

    @tf.function(input_signature=[ROWS], autograph=False)
    def by_rows(self, x: Any) -> dict[str, Any]:
        rows = tf.data.Dataset.from_tensor_slices(x).batch(1).map(lambda row: row @ W + B)
        return {"y": rows.reduce(tf.zeros([1, 2]), lambda total, row: total + row)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def parse(self, examples: Any) -> dict[str, Any]:
        features = {"x": tf.io.FixedLenFeature([3], tf.float32), "times": tf.io.FixedLenFeature([1], tf.int64, [1])}
        parsed = tf.io.parse_example(examples, features)
        return {"y": (self.layer(parsed["x"]) + self.b) * tf.cast(parsed["times"], tf.float32)}


def hub_module_v1() -> None:
    """A graph for training, and one without tags. Their variable is saved in parts."""
    saved = SavedModel()
    Path("module/variables").mkdir(parents=True)
    for tags, scale in (["train"], 0.0), ([], 1.0):
        with new_session() as session:
            x = v1.placeholder(tf.float32, [None, 3], "x")
            w = v1.get_variable(
                "w", W.shape, initializer=v1.zeros_initializer(), partitioner=v1.fixed_size_partitioner(2)
            )
            y = (x @ tf.convert_to_tensor(w) + B) * scale
            meta = saved.meta_graphs.add()
            meta.CopyFrom(v1.train.export_meta_graph(strip_default_attrs=True))
            meta.meta_info_def.tags.extend(tags)
            meta.signature_def["default"].CopyFrom(v1.saved_model.predict_signature_def({"x": x}, {"y": y}))
            for part, rows in zip(w, (W[:2], W[2:])):
                session.run(part.assign(rows))
            v1.train.Saver().save(session, "module/variables/variables", write_meta_graph=False, write_state=False)
    Path("module/saved_model.pb").write_bytes(saved.SerializeToString())


def training_checkpoint() -> None:
    """It is fed by an iterator that the saver holds too, and trained by Adam."""
    with new_session() as session:
        data = tf.data.Dataset.from_tensor_slices((tf.ones([4, 3]), tf.zeros([4, 2]))).batch(2)
        iterator = v1.data.make_initializable_iterator(data)
        x, labels = iterator.get_next("batch")
        y = tf.add(x @ v1.Variable(W, name="w"), v1.Variable(B, name="b"), name="y")
        v1.train.AdamOptimizer().minimize(tf.reduce_mean(tf.square(y - labels)))
        v1.add_to_collection(v1.GraphKeys.SAVEABLE_OBJECTS, tf.data.experimental.make_saveable_from_iterator(iterator))
        session.run([v1.global_variables_initializer(), iterator.initializer])
        v1.train.Saver().save(session, "training/model", write_state=False)


def without_owner(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    os.chdir(OUT)
    tf.saved_model.save(Hub(), "object", {})
    nested = Nested()
    tf.saved_model.save(
        nested, "nested", {"serving_default": nested.serve, "by_rows": nested.by_rows, "parse": nested.parse}
    )
    hub_module_v1()
    training_checkpoint()
    shutil.make_archive("module", "zip", base_dir="module")
    with tarfile.open("module.tar", "w") as archive:
        archive.add("module", filter=without_owner)


if __name__ == "__main__":
    main()
