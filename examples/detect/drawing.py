"""Draws seeded pictures of circles, squares and triangles, with their true boxes."""

from typing import List, NamedTuple, Tuple

import numpy as np
from PIL import Image, ImageDraw

CIRCLE, SQUARE, TRIANGLE = 1, 2, 3
CLASS_NAMES = {CIRCLE: "circle", SQUARE: "square", TRIANGLE: "triangle"}

MAX_SHAPES = 6
PLACEMENT_TRIES = 20
MIN_CONTRAST = 70  # Distance in RGB between a shape and the background at its centre.
MAX_OVERLAP = 0.1  # IoU of two boxes in one picture.


class Picture(NamedTuple):
    pixels: np.ndarray  # uint8 [height, width, 3]
    boxes: np.ndarray  # [shapes, 4]: ymin, xmin, ymax, xmax, from 0 to 1
    classes: np.ndarray  # [shapes]


def iou(box: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Intersection over union of one box with each row of `others`."""
    common = np.maximum(np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2]), 0).prod(axis=1)
    return common / ((box[2:] - box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1) - common)


def _background(rng: np.random.RandomState, height: int, width: int) -> np.ndarray:
    start, end = rng.uniform(0, 255, (2, 3))
    if rng.rand() < 0.25:
        end = start
    angle = rng.uniform(0, 2 * np.pi)
    ramp = np.sin(angle) * np.arange(height)[:, None] + np.cos(angle) * np.arange(width)
    levels = (255 * (ramp - ramp.min()) / np.ptp(ramp)).astype(np.uint8)
    return np.linspace(start, end, 256).astype(np.uint8).take(levels, axis=0)


def _outline(rng: np.random.RandomState, shape_class: int, side: int) -> np.ndarray:
    """The (y, x) corners of a turned regular polygon around the origin, sized for a picture of this shorter side."""
    corners, least, most = {CIRCLE: (64, 0.09, 0.22), SQUARE: (4, 0.11, 0.26), TRIANGLE: (3, 0.12, 0.28)}[shape_class]
    angles = rng.uniform(0, 2 * np.pi) + 2 * np.pi * np.arange(corners) / corners
    return side * rng.uniform(least, most) * np.stack([np.sin(angles), np.cos(angles)], axis=1)


def _colour(rng: np.random.RandomState, behind: np.ndarray) -> Tuple[int, ...]:
    while True:
        colour = rng.randint(0, 256, 3)
        if np.linalg.norm(colour - behind) >= MIN_CONTRAST:
            return tuple(colour.tolist())


def draw(rng: np.random.RandomState, height: int, width: int, noise: int) -> Picture:
    """Draws up to MAX_SHAPES shapes, then moves each sample by a uniform amount of at most `noise`."""
    background = _background(rng, height, width)
    image = Image.fromarray(background)
    pen = ImageDraw.Draw(image)
    size = np.array([height, width])
    boxes = np.zeros((0, 4))
    classes: List[int] = []
    for shape_class in rng.choice(list(CLASS_NAMES), rng.randint(1, MAX_SHAPES + 1)):
        for _ in range(PLACEMENT_TRIES):
            outline = _outline(rng, shape_class, min(height, width))
            centre = rng.uniform(-outline.min(axis=0), size - outline.max(axis=0))
            outline += centre
            box = np.concatenate([outline.min(axis=0) / size, outline.max(axis=0) / size])
            if (iou(box, boxes) <= MAX_OVERLAP).all():
                pen.polygon(outline[:, ::-1].ravel().tolist(), fill=_colour(rng, background[tuple(centre.astype(int))]))
                boxes = np.vstack([boxes, box])
                classes.append(shape_class)
                break
    pixels = np.asarray(image)
    if noise:
        pixels = (pixels + rng.randint(-noise, noise + 1, pixels.shape, np.int16)).clip(0, 255).astype(np.uint8)
    return Picture(pixels, boxes, np.array(classes))


def draw_any(rng: np.random.RandomState, max_side: int) -> Picture:
    """Draws a picture of random size, with sides in a ratio of up to 3:2. Two in three are noisy."""
    shorter = rng.randint(96, max_side * 2 // 3 + 1)
    height, width = rng.permutation([shorter, int(shorter * rng.uniform(1, 1.5))])
    return draw(rng, height, width, noise=max(0, rng.randint(-14, 31)))
