"""The SavedModels that the checks serve."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

v1 = tf.compat.v1


def save_examples(folder: Path) -> None:
    """y = x / 2 + 3 + the length of `tag`. tests/data/models/examples is this model."""
    with tf.Graph().as_default(), v1.Session() as session:
        serialized = v1.placeholder(tf.string, [None], "serialized")
        spec = {"x": tf.io.FixedLenFeature([1], tf.float32), "tag": tf.io.FixedLenFeature([1], tf.string, "")}
        features = tf.io.parse_example(serialized, spec)
        slope = v1.Variable(0.5)
        x = v1.placeholder(tf.float32, [None, 1], "x")
        y = features["x"] * slope + 3 + tf.cast(tf.strings.length(features["tag"]), tf.float32)
        classes = tf.tile([["low", "high"]], [tf.shape(y)[0], 1])
        signatures = {
            "serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": x * slope + 3}),
            "regress": v1.saved_model.regression_signature_def(serialized, y),
            "classify": v1.saved_model.classification_signature_def(serialized, classes, tf.concat([-y, y], 1)),
        }
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def save_pictures(folder: Path) -> None:
    """A small classifier of PNG files, with a second signature that takes pixels."""
    rng, module = np.random.default_rng(0), tf.Module()
    module.filter = tf.Variable(rng.normal(size=(3, 3, 3, 8)).astype(np.float32))

    @tf.function(input_signature=[tf.TensorSpec([None, 16, 16, 3], tf.uint8, "pixels")])
    def from_pixels(pixels: Any) -> Any:
        maps = tf.nn.relu(tf.nn.conv2d(tf.cast(pixels, tf.float32) / 255, module.filter, 2, "SAME"))
        scores = tf.nn.softmax(tf.reduce_mean(maps, [1, 2]))
        return {"scores": scores, "best": tf.argmax(scores, 1)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "image_bytes")])
    def from_files(files: Any) -> Any:
        pixels = tf.map_fn(lambda file: tf.io.decode_png(file, 3), files, fn_output_signature=tf.uint8)
        return {**from_pixels(tf.ensure_shape(pixels, [None, 16, 16, 3])), "echo_bytes": tf.strings.substr(files, 0, 4)}

    tf.saved_model.save(module, str(folder), {"serving_default": from_files, "pixels": from_pixels})


def save_mixed(folder: Path) -> None:
    """Several inputs of several types."""
    specs = [
        tf.TensorSpec([None], tf.string, "tag"),
        tf.TensorSpec([None, 3], tf.float32, "signal"),
        tf.TensorSpec([None, 2, 2], tf.int64, "sensor"),
        tf.TensorSpec([None], tf.bool, "flag"),
    ]

    @tf.function(input_signature=specs)
    def mix(tag: Any, signal: Any, sensor: Any, flag: Any) -> Any:
        return {"name": tag + "!", "level": signal * 2, "total": tf.reduce_sum(sensor, 2), "off": ~flag}

    @tf.function(input_signature=[tf.TensorSpec([], tf.float64, "x")])
    def scalar(x: Any) -> Any:
        return {"y": x / 3}

    tf.saved_model.save(tf.Module(), str(folder), {"serving_default": mix, "scalar": scalar})


def save_mlp(folder: Path, widths: list[int], offset: float = 0) -> None:
    """Zeros give `offset`."""
    rng, module = np.random.default_rng(0), tf.Module()
    module.layers = [tf.Variable(rng.normal(0, k**-0.5, (k, n)).astype(np.float32)) for k, n in zip(widths, widths[1:])]

    @tf.function(input_signature=[tf.TensorSpec([None, widths[0]], tf.float32, "x")])
    def run(x: Any) -> Any:
        for layer in module.layers:
            x = tf.nn.relu(x @ layer)
        return {"y": x + offset}

    tf.saved_model.save(module, str(folder), run)
