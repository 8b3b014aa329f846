"""Trains the detector on drawn pictures."""

import time
from pathlib import Path
from typing import List, Tuple

import network
import numpy as np
import tensorflow as tf
from drawing import CLASS_NAMES, Picture, draw_any

SEED = 1
PICTURES = 10000
BATCH = 16
PEAK_RATE = 6e-3
WARM_UP_STEPS = 100


def _draw_resized(rng: np.random.RandomState) -> List[Picture]:
    """Shrinks with the graph's own op, which does not smooth, so that training sees the same jagged edges."""
    with tf.Graph().as_default(), network.one_thread_session() as session:
        image = tf.placeholder(tf.uint8, [None, None, 3])
        shrink = session.make_callable(tf.cast(network.resize(image), tf.uint8), [image])
        pictures = (draw_any(rng, max_side=300) for _ in range(PICTURES))
        return [picture._replace(pixels=shrink(picture.pixels)) for picture in pictures]


def _augment(rng: np.random.RandomState, picture: Picture) -> Picture:
    pixels, boxes = picture.pixels[..., rng.permutation(3)], picture.boxes
    if rng.rand() < 0.5:
        pixels = 255 - pixels
    for _ in range(rng.randint(4)):
        pixels, boxes = np.rot90(pixels), np.abs([1, 0, 1, 0] - boxes[:, [3, 0, 1, 2]])
    return Picture(pixels, boxes, picture.classes)


def _example(picture: Picture) -> Tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pixels, then each cell's box and class: those of a shape centred within one cell of it, or class 0."""
    centres = (picture.boxes[:, :2] + picture.boxes[:, 2:]) / 2
    distances = np.linalg.norm(network.CELL_CENTRES[:, None] - centres, axis=2)
    nearest = distances.argmin(axis=1)
    return picture.pixels, picture.boxes[nearest], picture.classes[nearest] * (distances.min(axis=1) < 1 / network.GRID)


def _area(low: tf.Tensor, high: tf.Tensor) -> tf.Tensor:
    sides = tf.nn.relu(high - low)
    return sides[..., 0] * sides[..., 1]


def _loss(images: tf.Tensor, true_boxes: tf.Tensor, true_classes: tf.Tensor) -> tf.Tensor:
    """A score learns its box's IoU instead of 1, so the best box wins the suppression and scores do not tie."""
    encodings, logits = network.predict(network.normalise(tf.cast(images, tf.float32)), training=True)
    low, high = tf.split(network.decode(encodings), 2, axis=-1)
    true_low, true_high = tf.split(true_boxes, 2, axis=-1)
    common = _area(tf.maximum(low, true_low), tf.minimum(high, true_high))
    iou = common / (_area(low, high) + _area(true_low, true_high) - common)
    targets = tf.one_hot(true_classes - 1, len(CLASS_NAMES)) * tf.stop_gradient(iou)[..., None]
    focus = tf.square(targets - tf.sigmoid(logits))
    class_loss = tf.reduce_sum(focus * tf.nn.sigmoid_cross_entropy_with_logits(labels=targets, logits=logits))
    positive = tf.cast(true_classes > 0, tf.float32)
    return (class_loss + 2 * tf.reduce_sum(positive * (1 - iou))) / tf.reduce_sum(positive)


def train(steps: int, checkpoint: Path) -> None:
    rng = np.random.RandomState(SEED)
    pictures = _draw_resized(rng)
    with tf.Graph().as_default(), network.one_thread_session() as session:
        tf.set_random_seed(SEED)
        inputs = [
            tf.placeholder(tf.uint8, [BATCH, network.SIDE, network.SIDE, 3]),
            tf.placeholder(tf.float32, [BATCH, network.GRID**2, 4]),
            tf.placeholder(tf.int32, [BATCH, network.GRID**2]),
        ]
        rate = tf.placeholder(tf.float32, [])
        loss = _loss(*inputs)
        update = [tf.train.AdamOptimizer(rate).minimize(loss), tf.get_collection(tf.GraphKeys.UPDATE_OPS)]
        session.run(tf.global_variables_initializer())
        for step in range(steps):
            batch = [_example(_augment(rng, pictures[i])) for i in rng.randint(len(pictures), size=BATCH)]
            feeds = dict(zip(inputs, map(np.stack, zip(*batch))))
            feeds[rate] = PEAK_RATE * min((step + 1) / WARM_UP_STEPS, (1 + np.cos(np.pi * step / steps)) / 2)
            value, _ = session.run([loss, update], feeds)
            if step % 100 == 0 or step == steps - 1:
                print(f"step {step}: loss {value:.3f}, {time.process_time():.0f} s of CPU", flush=True)
        tf.train.Saver().save(session, str(checkpoint), write_meta_graph=False, write_state=False)
