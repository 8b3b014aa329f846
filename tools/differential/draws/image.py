"""Resizes, crops, colours, transforms and non-max suppressions."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, array, draws

SOFT_HALVES = Difference(
    "NonMaxSuppressionV5",
    "Soft suppression of float16 scores runs in float32; TensorFlow rounds at each step, which can reorder near ties.",
)
LOW_SCORES = Difference(
    "CombinedNonMaxSuppression",
    "Boxes that score -1 or less are returned like any others; TensorFlow returns placeholders in their stead.",
)

KERNELS = ("lanczos3", "lanczos1", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic", "Box")


def side(d: Draw) -> int:
    return d.dim(1, 130) + (0 if d.small else d.pick(0, 0, 6))


def image_shape(d: Draw, channels: int | None = None) -> list[int]:
    return [d.dim(0, 2), side(d), side(d), channels or d.dim(1, 4 if d.small else 9)]


def new_size(d: Draw) -> list[int]:
    return [0 if d.rarely() else side(d), side(d)]


def resize_mode(d: Draw) -> dict[str, Any]:
    align, centers = d.pick((False, False), (False, True), (True, False))
    return d.attrs(align_corners=align, half_pixel_centers=centers)


@draws("ResizeBilinear ResizeNearestNeighbor", weight=2, golden=16)
def sampled_resize(d: Draw) -> Case:
    return d.call(d.tensor(image_shape(d), d.dtype(), edge=True), new_size(d), **resize_mode(d)).exact()


@draws("ResizeBicubic ResizeArea", golden=12)
def filtered_resize(d: Draw) -> Case:
    return d.call(d.tensor(image_shape(d), d.dtype()), new_size(d), **resize_mode(d)).within(1e-4)


@draws("ScaleAndTranslate", weight=3, golden=30)
def scale_and_translate(d: Draw) -> Case:
    shape, size = image_shape(d), new_size(d)
    fitted = d.flag()
    scale = [new / old if fitted else d.real(0.2, 3) for new, old in zip(size, shape[1:3])]
    translation = [0.0 if fitted else d.real(-2, 2) for _ in size]
    kernel = "sinc" if d.rarely() else d.pick(*KERNELS)
    images = d.tensor(shape, d.dtype())
    return d.call(images, size, scale, translation, kernel_type=kernel, antialias=d.flag()).within(1e-4)


@draws("ResizeBilinearGrad ResizeNearestNeighborGrad")
def resize_gradient(d: Draw) -> Case:
    dtype, shape = d.dtype(), image_shape(d)
    resized = [shape[0], side(d), side(d), shape[3]]
    if d.op == "ResizeBilinearGrad":
        return d.call(d.tensor(resized), d.tensor(shape, dtype), **resize_mode(d))
    # Whole numbers, because TensorFlow rounds each partial sum of 16-bit floats.
    return d.call(array(d.tensor(resized, tf.int32, -1, 1), dtype), shape[1:3], **resize_mode(d))


@draws("CropAndResize", weight=2, golden=16)
def crop_and_resize(d: Draw) -> Case:
    shape, count = [d.dim(1, 3), *image_shape(d)[1:]], d.dim(0, 4)
    boxes = d.tensor([count, 4], tf.float32, *d.pick((0, 1), (-0.5, 1.5)), edge=d.rarely())
    indices = d.indices([count], shape[0] + 3 * d.rarely())
    attrs = d.attrs("method", extrapolation_value=d.pick(0.0, -7.5))
    return d.call(d.tensor(shape, d.dtype()), boxes, indices, new_size(d), **attrs).exact()


@draws("ExtractGlimpse ExtractGlimpseV2", golden=12)
def glimpse(d: Draw) -> Case:
    shape, attrs = image_shape(d), d.attrs("centered", "normalized")
    reach = 1 if attrs["normalized"] else 6
    offsets = d.tensor([shape[0] + d.rarely(), 2], low=-reach, high=reach)
    size = [d.dim(0, 9), d.dim(1, 9)]
    return d.call(d.tensor(shape), size, offsets, uniform_noise=d.rarely(), noise="zero", **attrs).exact()


def colors(d: Draw, rank: tuple[int, int], dtype: Any, bounds: tuple[float, float] = (0, 1)) -> np.ndarray:
    return d.tensor([*d.shape(rank), 4 if d.rarely() else 3], dtype, *bounds)


@draws("RGBToHSV HSVToRGB")
def color_space(d: Draw) -> Case:
    dtype = d.dtype()
    beyond = dtype in (tf.float32, tf.float64) and d.flag(0.3)
    return d.call(colors(d, (0, 3), dtype, (-1, 2) if beyond else (0, 1)))


@draws("AdjustHue AdjustSaturation")
def adjust_color(d: Draw) -> Case:
    amount = d.real(-1, 1) if d.op == "AdjustHue" else d.real(-0.5, 3)
    return d.call(colors(d, (2, 3), d.dtype(), d.pick((0, 1), (0, 255), (-1, 1))), amount)


@draws("AdjustContrastv2")
def adjust_contrast(d: Draw) -> Case:
    return d.call(d.tensor(d.shape(2 if d.rarely() else (3, 5)), d.dtype()), d.real(-1, 3))


@draws("AdjustContrast")
def adjust_and_clip_contrast(d: Draw) -> Case:
    return d.call(d.tensor(d.shape((3, 4)), d.dtype()), d.real(-1, 3), d.real(-9, 0), d.real(0, 9))


@draws("ImageProjectiveTransformV2 ImageProjectiveTransformV3", weight=2, golden=16)
def projective_transform(d: Draw) -> Case:
    dtype, shape = d.dtype("dtype"), image_shape(d)
    count = 3 if d.rarely() else d.pick(1, shape[0])
    transforms = d.tensor([count, 8], low=-2, high=2) * array(
        [1, 1, 4, 1, 1, 4, *d.pick((0, 0), (0.25, 0.5))], "float32"
    )
    fill = [d.pick(0.0, 7.5)] if d.op.endswith("V3") else []
    attrs = d.attrs(
        interpolation=d.pick("NEAREST", "BILINEAR"), fill_mode=d.pick("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    )
    return d.call(d.tensor(shape, dtype), transforms, new_size(d), *fill, **attrs).exact()


@draws("DrawBoundingBoxes DrawBoundingBoxesV2")
def draw_boxes(d: Draw) -> Case:
    shape = image_shape(d, 2 if d.rarely() else d.pick(3, 1, 4))
    corners = d.tensor([shape[0], d.pick(d.dim(), 12), 2, 2], low=-0.5, high=1.5)
    boxes = (np.sort(corners, axis=2) if d.flag(0.8) else corners).reshape(*corners.shape[:2], 4)
    table = [d.tensor([d.dim(), d.pick(4, shape[3])])] if d.op.endswith("V2") else []
    return d.call(d.tensor(shape, d.dtype()), boxes, *table).exact()


def box_count(d: Draw) -> int:
    return d.pick(300, 2500) if d.large else d.dim() * d.pick(1, 3 if d.small else 9)


def score_threshold(d: Draw) -> float:
    return d.pick(float("-inf"), 0.0, 0.5, d.real(-1, 1))


def iou_threshold(d: Draw) -> float:
    return 1.5 if d.rarely() else d.pick(0.5, 0.0, 1.0, 0.25, d.real(0, 1))


@draws("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3", weight=2, golden=10)
@draws("NonMaxSuppressionV4 NonMaxSuppressionV5", weight=2, golden=12)
def suppression(d: Draw) -> Case:
    version = int(d.op[-1]) if d.op[-1].isdigit() else 1
    dtype, count = d.dtype() if version > 1 else tf.float32, box_count(d)
    limit = -1 if d.rarely() else d.pick(count + 2, d.integer(0, count))
    iou = iou_threshold(d)
    sigma = d.pick(0.0, 0.5, 0.1)
    d.known(SOFT_HALVES, version == 5 and sigma > 0 and dtype != tf.float32)
    thresholds = [array(value, dtype) for value in (iou, score_threshold(d), sigma)][: (0, 1, 2, 2, 3)[version - 1]]
    boxes, scores = d.tensor([count, 4], dtype, 0, 2), d.tensor([count + d.rarely()], dtype, -1, 1, edge=0.15)
    return d.call(boxes, scores, limit, *thresholds, **d.attrs("pad_to_max_output_size", iou_threshold=iou))


@draws("NonMaxSuppressionWithOverlaps")
def suppression_with_overlaps(d: Draw) -> Case:
    count = min(box_count(d), 200)
    overlaps = d.tensor([count, count + d.rarely()], low=0, high=1)
    return d.call(overlaps, d.tensor([count]), d.integer(0, count + 2), d.pick(0.5, 0.9), score_threshold(d))


@draws("CombinedNonMaxSuppression", weight=2, golden=14)
def combined_suppression(d: Draw) -> Case:
    batch, count, classes = d.dim(1, 2), min(box_count(d), 300), d.dim(1, 3 if d.small else 9)
    boxes = d.tensor([batch, count, d.pick(1, classes), 4], low=-0.5, high=1.5)
    scores = d.tensor([batch, count + d.rarely(), classes], low=-3 if d.flag(0.05) else -0.5, high=1)
    d.known(LOW_SCORES, (scores <= -1).any())
    limits = d.integer(1, count + 1), d.integer(1, 8 if d.small else 60)
    attrs = d.attrs("pad_per_class", "clip_boxes")
    return d.call(boxes, scores, *limits, iou_threshold(d), score_threshold(d), **attrs).exact()
