"""The detector's graph, in the form that the TensorFlow Object Detection API exports."""

from typing import Tuple

import numpy as np
import tensorflow as tf
from drawing import CLASS_NAMES

INPUT_NAME = "image_tensor"
OUTPUT_NAMES = ["detection_boxes", "detection_scores", "detection_classes", "num_detections"]

SIDE = 96
GRID = 12
LAYERS = [(16, 2), (32, 2), (48, 2), (48, 1), (48, 1), (48, 1), (48, 1)]  # Channels and stride of each 3x3 convolution.
MAX_DETECTIONS = 10
SCORE_THRESHOLD = 0.4
SUPPRESSION_IOU = 0.4

# The (y, x) centre of each cell of the grid, from 0 to 1.
CELL_CENTRES = ((np.indices((GRID, GRID)).reshape(2, -1).T + 0.5) / GRID).astype(np.float32)


def resize(image: tf.Tensor) -> tf.Tensor:
    return tf.image.resize_images(image, [SIDE, SIDE])


def normalise(images: tf.Tensor) -> tf.Tensor:
    return images * (2 / 255) - 1


def _convolve(x: tf.Tensor, size: int, channels: int, stride: int) -> tf.Tensor:
    weights = tf.get_variable("weights", [size, size, x.shape[-1], channels])
    return tf.nn.conv2d(x, weights, [1, stride, stride, 1], "SAME")


def _batch_norm(x: tf.Tensor, training: bool) -> tf.Tensor:
    with tf.variable_scope("BatchNorm"):
        ones, zeros = tf.ones(x.shape[-1]), tf.zeros(x.shape[-1])
        gamma = tf.get_variable("gamma", initializer=ones)
        beta = tf.get_variable("beta", initializer=zeros)
        mean = tf.get_variable("moving_mean", initializer=zeros, trainable=False)
        variance = tf.get_variable("moving_variance", initializer=ones, trainable=False)
        if not training:
            return tf.nn.fused_batch_norm(x, gamma, beta, mean, variance, is_training=False)[0]
        y, batch_mean, batch_variance = tf.nn.fused_batch_norm(x, gamma, beta)
        for moving, batch in ((mean, batch_mean), (variance, batch_variance)):
            tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_add(moving, 0.02 * (batch - moving)))
        return y


def _head(features: tf.Tensor, name: str, channels: int, first_bias: float) -> tf.Tensor:
    with tf.variable_scope(name):
        biases = tf.get_variable("biases", initializer=tf.fill([channels], first_bias))
        return tf.reshape(tf.nn.bias_add(_convolve(features, 1, channels, 1), biases), [-1, GRID * GRID, channels])


def predict(images: tf.Tensor, training: bool) -> Tuple[tf.Tensor, tf.Tensor]:
    """Maps normalised pictures to each cell's box encoding and class logits."""
    x = images
    for index, (channels, stride) in enumerate(LAYERS):
        with tf.variable_scope(f"FeatureExtractor/Conv2d_{index}"):
            y = _batch_norm(_convolve(x, 3, channels, stride), training)
            x = tf.nn.relu6(y + x if stride == 1 else y)
    return _head(x, "BoxEncodingPredictor", 4, 0.0), _head(x, "ClassPredictor", len(CLASS_NAMES), -4.0)


def decode(encodings: tf.Tensor) -> tf.Tensor:
    """Turns offsets and log sizes, relative to one square anchor a cell, into ymin, xmin, ymax, xmax."""
    anchor_side = 0.28
    with tf.name_scope("Decode"):
        centres = encodings[..., :2] * (anchor_side / 10) + CELL_CENTRES
        half_sizes = tf.exp(encodings[..., 2:] / 5) * (anchor_side / 2)
        return tf.concat([centres - half_sizes, centres + half_sizes], axis=-1)


def _suppress(picture: Tuple[tf.Tensor, tf.Tensor]) -> Tuple[tf.Tensor, ...]:
    """One picture's padded outputs. Classes suppress each other, since a shape has only one."""
    boxes, class_scores = picture
    scores = tf.reduce_max(class_scores, axis=1)
    classes = tf.cast(tf.argmax(class_scores, axis=1) + 1, tf.float32)
    kept = tf.image.non_max_suppression(boxes, scores, MAX_DETECTIONS, SUPPRESSION_IOU, SCORE_THRESHOLD)
    count = tf.shape(kept)[0]

    def gather_and_pad(values: tf.Tensor) -> tf.Tensor:
        rest = values.shape.as_list()[1:]
        padded = tf.pad(tf.gather(values, kept), [[0, MAX_DETECTIONS - count]] + [[0, 0]] * len(rest))
        padded.set_shape([MAX_DETECTIONS] + rest)
        return padded

    return gather_and_pad(boxes), gather_and_pad(scores), gather_and_pad(classes), tf.cast(count, tf.float32)


def build_detector() -> None:
    """Adds the path from INPUT_NAME to OUTPUT_NAMES to the default graph."""
    images = tf.cast(tf.placeholder(tf.uint8, [None, None, None, 3], INPUT_NAME), tf.float32, name="ToFloat")
    with tf.name_scope("Preprocessor"):
        images = normalise(tf.map_fn(resize, images, back_prop=False))
    encodings, logits = predict(images, training=False)
    with tf.name_scope("Postprocessor"):
        candidates = (tf.clip_by_value(decode(encodings), 0, 1), tf.sigmoid(logits))
        with tf.name_scope("BatchNonMaxSuppression"):
            outputs = tf.map_fn(_suppress, candidates, dtype=(tf.float32,) * len(OUTPUT_NAMES), back_prop=False)
    for name, output in zip(OUTPUT_NAMES, outputs):
        tf.identity(output, name)


def one_thread_session() -> tf.Session:
    return tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1))
