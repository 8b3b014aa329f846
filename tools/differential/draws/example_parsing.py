"""The ops that parse tf.Example, tf.SequenceExample and TensorProto."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Difference, Draw, DType, Shape, array, draws

_LISTS = {tf.float32: "float_list", tf.int64: "int64_list", tf.string: "bytes_list"}

EMPTY_BATCH = Difference(
    "ParseSequenceExample ParseSequenceExampleV2",
    "An empty batch gives empty results; TensorFlow refuses it if a context feature has no default.",
)


@dataclass
class Feature:
    """One feature or feature list that the node asks for."""

    key: str
    dtype: DType
    shape: Shape | None = None  # Dense features only; -1 leads a variable length.
    optional: bool = True


@dataclass
class Group:
    sparse: list[Feature] = field(default_factory=list)
    dense: list[Feature] = field(default_factory=list)
    ragged: list[Feature] = field(default_factory=list)

    def all(self) -> list[Feature]:
        return self.sparse + self.dense + self.ragged


def _group(d: Draw, scope: str, *, padded: bool = False, at_least: int = 0) -> Group:
    """`scope` starts the names of the group's attrs."""
    most = 1 if d.small and scope else 2
    group = Group()
    group.sparse = [Feature(f"s{i}", d.pick(*_LISTS)) for i in range(d.integer(0, most))]
    if d.has(f"{scope}ragged_value_types"):
        group.ragged = [Feature(f"r{i}", d.pick(*_LISTS)) for i in range(d.integer(0, most))]
    for i in range(d.integer(0 if group.all() else at_least, most)):
        shape = d.shape((0, 2), low=1, high=2)
        if padded and d.flag(0.4):
            shape = [-1, *shape[1:]]
        group.dense.append(Feature(f"d{i}", d.pick(*_LISTS), shape, optional=d.flag()))
    return group


def _fill(d: Draw, message: Any, feature: Feature) -> None:
    """Writes one feature's values, or one step's."""
    if feature.shape is None:
        count = d.integer(0, 3)
    else:
        count = math.prod(d.integer(0, 2) if size < 0 else size for size in feature.shape)
    dtype = feature.dtype
    if d.flag(0.005):
        count, dtype = d.integer(0, 3), d.pick(*_LISTS)
    if d.flag(0.1 if feature.shape is None else 0.01):
        message.SetInParent()  # A feature of no kind.
        return
    values = getattr(message, _LISTS[dtype])
    values.SetInParent()
    values.value.extend(d.tensor([count], dtype, edge=True).tolist())


def _is_present(d: Draw, feature: Feature) -> bool:
    return not d.flag(0.3 if feature.optional else 0.01)


def _fill_features(d: Draw, message: Any, group: Group) -> None:
    for feature in [*group.all(), Feature("unused", tf.int64)]:
        if _is_present(d, feature):
            _fill(d, message.feature[feature.key], feature)


def _example(d: Draw, group: Group) -> bytes:
    example = tf.train.Example()
    _fill_features(d, example.features, group)
    return example.SerializeToString(deterministic=True)


def _sequence_example(d: Draw, context: Group, lists: Group) -> bytes:
    example = tf.train.SequenceExample()
    _fill_features(d, example.context, context)
    for feature in lists.all():
        if _is_present(d, feature):
            steps = example.feature_lists.feature_list[feature.key]
            for _ in range(d.integer(0, 3)):
                _fill(d, steps.feature.add(), feature)
    return example.SerializeToString(deterministic=True)


def _strings(values: list[Any], shape: Shape | None = None) -> np.ndarray:
    encoded = [each.encode() if isinstance(each, str) else each for each in values]
    return np.array(encoded, object).reshape([len(values)] if shape is None else shape)


def _batch_shape(d: Draw) -> Shape:
    if "Single" in d.op or (d.op.endswith("V2") and d.flag(0.25)):
        return []
    return [d.dim(high=3 if d.small else 40)]


def _names(d: Draw, batch: Shape) -> np.ndarray:
    return _strings(["name"] * math.prod(batch), batch) if d.flag(0.2) else _strings([])


def _defaults(d: Draw, group: Group) -> list[np.ndarray]:
    def shape(feature: Feature) -> Shape:
        dims = feature.shape or []
        return [] if -1 in dims else dims if feature.optional else [0]

    return [d.tensor(shape(feature), feature.dtype) for feature in group.dense]


def _keys(features: list[Feature]) -> list[str]:
    return [feature.key for feature in features]


def _key_vectors(group: Group) -> list[np.ndarray]:
    return [_strings(_keys(features)) for features in (group.sparse, group.dense, group.ragged)]


def _attrs(d: Draw, scope: str, group: Group) -> dict[str, Any]:
    """Whichever of the group's attrs the op has."""
    values = {
        f"{scope}sparse_keys": _keys(group.sparse),
        f"{scope}dense_keys": _keys(group.dense),
        f"N{scope}sparse": len(group.sparse),
        f"num_{scope}sparse": len(group.sparse),
        f"N{scope}dense": len(group.dense),
        f"{scope}sparse_types": [feature.dtype for feature in group.sparse],
        f"{scope}dense_types": [feature.dtype for feature in group.dense],
        f"{scope}dense_shapes": [feature.shape for feature in group.dense],
        f"{scope}ragged_value_types": [feature.dtype for feature in group.ragged],
        f"{scope}ragged_split_types": [d.pick(tf.int64, tf.int32) for _ in group.ragged],
    }
    return d.attrs(**values)


@draws("ParseExample ParseExampleV2 ParseSingleExample", golden=16, golden_bytes=3000)
def parse_example(d: Draw) -> Case:
    group, batch = _group(d, "", padded=True, at_least=1), _batch_shape(d)
    examples = [_example(d, group) for _ in range(math.prod(batch))]
    if examples and d.flag(0.15):
        examples[0] += _example(d, group)  # Concatenated messages merge, so keys repeat.
    if examples and d.rarely():
        examples[-1] = b"not an example"
    inputs: dict[str, list[Any]] = {
        "ParseExample": [_names(d, batch), _keys(group.sparse), _keys(group.dense)],
        "ParseExampleV2": [_names(d, batch), *_key_vectors(group)],
        "ParseSingleExample": [],
    }
    return d.call(_strings(examples, batch), *inputs[d.op], _defaults(d, group), **_attrs(d, "", group)).exact()


@draws("ParseSequenceExample ParseSequenceExampleV2 ParseSingleSequenceExample", golden=16, golden_bytes=4000)
def parse_sequence_example(d: Draw) -> Case:
    context, lists, batch = _group(d, "context_"), _group(d, "feature_list_", at_least=1), _batch_shape(d)
    examples = [_sequence_example(d, context, lists) for _ in range(math.prod(batch))]
    if examples and d.rarely():
        examples[-1] = b"not an example"
    optional = _keys([feature for feature in lists.dense if feature.optional])
    flags = np.array([feature.optional for feature in lists.dense], bool)
    defaults = _defaults(d, context)
    scalar_keys = [_keys(each) for each in (context.sparse, context.dense, lists.sparse, lists.dense)]
    inputs: dict[str, list[Any]] = {
        "ParseSequenceExample": [_names(d, batch), defaults],
        "ParseSequenceExampleV2": [_names(d, batch), *_key_vectors(context), *_key_vectors(lists), flags, defaults],
        "ParseSingleSequenceExample": [_strings(optional), *scalar_keys, defaults, "name"],
    }
    attrs = {**_attrs(d, "context_", context), **_attrs(d, "feature_list_", lists)}
    attrs.update(d.attrs(feature_list_dense_missing_assumed_empty=optional))
    d.known(EMPTY_BATCH, not examples and not all(feature.optional for feature in context.dense))
    graph = d.graph()
    outputs = list(graph.op(d.op, _strings(examples, batch), *inputs[d.op], **attrs))
    if d.op.endswith("V2") and not batch:
        del outputs[12], outputs[5]  # TensorFlow leaves the splits by example uninitialised.
    return graph.fetch(outputs).exact()


@draws("SerializeTensor", golden=20)
def serialize_tensor(d: Draw) -> Case:
    return d.call(d.tensor(d.shape(), d.dtype(), edge=True))


@draws("ParseTensor", golden=30)
def parse_tensor(d: Draw) -> Case:
    dtype, shape = d.dtype("T", op="SerializeTensor"), d.shape()
    if d.flag():
        proto = tf.make_tensor_proto(d.tensor(shape, dtype, edge=True), dtype)
    else:
        # Single values go into the typed lists, which concatenate. The last one repeats.
        proto = tf.make_tensor_proto(array(d.tensor([0], dtype), dtype), dtype)
        for _ in range(d.integer(0, 4)):
            proto.MergeFrom(tf.make_tensor_proto(d.tensor([], dtype, edge=True), dtype))
        proto.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
    if d.rarely():
        proto.tensor_content += b"\0"
    return d.call(proto.SerializeToString(), out_type=tf.int16 if d.rarely() else dtype).exact()
