"""Trains, freezes and measures the shape detector. Needs TensorFlow 1.14 and Pillow.

Writes shapes.pb and picture.png beside this file, and TensorFlow's outputs for them to tests/data/detect_expected.npz.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Dict, Iterator, List, Tuple

import network
import numpy as np
import tensorflow as tf
from drawing import CLASS_NAMES, Picture, draw, draw_any, iou
from PIL import Image
from training import train

HERE = Path(__file__).resolve().parent
MODEL = HERE / "shapes.pb"
PICTURE = HERE / "picture.png"
EXPECTED = HERE.parents[1] / "tests" / "data" / "detect_expected.npz"

HELD_OUT_SEED = 2
HELD_OUT_PICTURES = 1000
EXAMPLE_SEED = 3
EXAMPLE_SHAPES = 5
EXAMPLE_SCORE = 0.85
MATCH_IOU = 0.5

Outputs = Dict[str, np.ndarray]


def freeze(checkpoint: Path) -> bytes:
    with tf.Graph().as_default() as graph, network.one_thread_session() as session:
        network.build_detector()
        tf.train.Saver().restore(session, str(checkpoint))
        frozen = tf.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), network.OUTPUT_NAMES)
    return frozen.SerializeToString(deterministic=True)


def run(session: tf.Session, picture: Picture) -> Outputs:
    fetches = {f"{name}:0": f"{name}:0" for name in network.OUTPUT_NAMES}
    return session.run(fetches, {f"{network.INPUT_NAME}:0": picture.pixels[None]})


def detections(outputs: Outputs) -> List[Tuple[np.ndarray, float, int]]:
    """The box, score and class of each detection, best first."""
    boxes, scores, classes, count = (outputs[f"{name}:0"][0] for name in network.OUTPUT_NAMES)
    return list(zip(boxes, scores, classes.astype(int)))[: int(count)]


def judge(picture: Picture, outputs: Outputs) -> Iterator[Tuple[int, float, bool]]:
    """Each detection's class and score, and whether it is the first to match a shape of that class."""
    unclaimed = picture.classes.copy()
    for box, score, shape_class in detections(outputs):
        overlaps = iou(box, picture.boxes) * (unclaimed == shape_class)
        is_right = overlaps.max() >= MATCH_IOU
        if is_right:
            unclaimed[overlaps.argmax()] = 0
        yield shape_class, score, is_right


def measure(session: tf.Session) -> None:
    rng = np.random.RandomState(HELD_OUT_SEED)
    drawn, found, right = np.zeros((3, len(CLASS_NAMES) + 1), int)
    for _ in range(HELD_OUT_PICTURES):
        picture = draw_any(rng, max_side=640)
        np.add.at(drawn, picture.classes, 1)
        for shape_class, _, is_right in judge(picture, run(session, picture)):
            found[shape_class] += 1
            right[shape_class] += is_right
    rows = [(name, drawn[i], found[i], right[i]) for i, name in CLASS_NAMES.items()]
    for name, shapes, reported, hits in rows + [("all", drawn.sum(), found.sum(), right.sum())]:
        print(f"{name}: {shapes} shapes, precision {hits / max(reported, 1):.3f}, recall {hits / shapes:.3f}")


def pick_example(session: tf.Session) -> Picture:
    """The first picture of five shapes, of every class, that the model gets right with high scores."""
    rng = np.random.RandomState(EXAMPLE_SEED)
    for _ in range(HELD_OUT_PICTURES):
        picture = draw(rng, height=300, width=400, noise=0)  # Noise would make the PNG large.
        if len(picture.classes) != EXAMPLE_SHAPES or set(picture.classes) != set(CLASS_NAMES):
            continue
        good = [is_right and score >= EXAMPLE_SCORE for _, score, is_right in judge(picture, run(session, picture))]
        if len(good) == EXAMPLE_SHAPES and all(good):
            return picture
    raise SystemExit("the model gets no example picture right; train it for more steps")


def write_example(session: tf.Session) -> None:
    picture = pick_example(session)
    Image.fromarray(picture.pixels).save(PICTURE, optimize=True)
    outputs = run(session, picture)
    np.savez(EXPECTED, **outputs)
    for box, score, shape_class in detections(outputs):
        print(f"{PICTURE.name}: {CLASS_NAMES[shape_class]} {score:.4f} at {box.round(3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=3500, help="training steps (default: %(default)s)")
    parser.add_argument("--checkpoint", type=Path, help="prefix to keep the weights under; skips training if it exists")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = args.checkpoint or Path(folder) / "shapes"
        if not tf.train.checkpoint_exists(str(checkpoint)):
            train(args.steps, checkpoint)
        MODEL.write_bytes(freeze(checkpoint))
    with tf.Graph().as_default(), network.one_thread_session() as session:
        tf.import_graph_def(tf.GraphDef.FromString(MODEL.read_bytes()), name="")
        measure(session)
        write_example(session)


if __name__ == "__main__":
    main()
