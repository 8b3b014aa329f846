"""Writes tests/data/models: a small model in each container, with TensorFlow's answers.

Usage: python tools/make_test_models.py   (needs TensorFlow 2.19)

Every model that is not listed in an .npz computes y = x @ w + b with the weights below. All paths are relative, so
the files do not depend on the machine.
"""

from __future__ import annotations

import contextlib
import gzip
import os
import shutil
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

v1 = tf.compat.v1

OUT = Path(__file__).resolve().parent.parent / "tests/data/models"
W = np.array([[1, 2], [3, 4], [5, 6]], np.float32)
B = np.array([0.5, -0.5], np.float32)
WORDS = "apple\nbanana\ncherry\n"


@contextlib.contextmanager
def new_session() -> Iterator[Any]:
    """A graph of its own, on two devices so that a sharded saver writes two shards."""
    with tf.Graph().as_default(), v1.Session(config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        yield session


def affine(session: Any, *, resource: bool = False, scale: float = 1) -> tuple[Any, Any]:
    x = v1.placeholder(tf.float32, [None, 3], "x")
    with tf.device("/cpu:0"):
        w = v1.Variable(W * scale, name="w", use_resource=resource)
    with tf.device("/cpu:1"):
        b = v1.Variable(B * scale, name="b", use_resource=resource)
    session.run(v1.global_variables_initializer())
    return x, tf.add(x @ w, b, "y")


def lookup() -> tuple[Any, Any]:
    words = v1.placeholder(tf.string, [None], "words")
    return words, tf.identity(v1.lookup.StaticHashTable(vocabulary(), -1).lookup(words), "ids")


def vocabulary() -> Any:
    index = tf.lookup.TextFileIndex
    return tf.lookup.TextFileInitializer("words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)


def write_message(path: str, message: Any) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    if path.endswith("txt"):
        Path(path).write_text(text_format.MessageToString(message))
    else:
        Path(path).write_bytes(message.SerializeToString(deterministic=True))


def write_answers(path: str, session: Any, names: list[str]) -> None:
    """NumPy has no plain form for some types, so those are widened or unwrapped without loss."""

    def plain(value: Any) -> np.ndarray:
        value = np.asarray(value)
        if value.dtype.names:
            return value[value.dtype.names[0]]
        if value.dtype == tf.bfloat16.as_numpy_dtype:
            return value.astype(np.float32)
        return value.astype("S") if value.dtype == object else value

    np.savez_compressed(path, **{name: plain(session.run(f"{name}:0")) for name in names})


def sample(dtype: tf.DType) -> np.ndarray:
    values = np.array([[0, 1, 2], [100, 127, 5]])
    if dtype == tf.string:
        return np.array([[b"", b"a", b"\xff\xfe"], [b"x" * 300, b"two words", b"b"]], object)
    if dtype.is_complex:
        return (values * (0.5 - 2j)).astype(dtype.as_numpy_dtype)
    signed = dtype.is_floating or dtype.name.startswith(("int", "qint"))
    return (values * ([1, -1, 1] if signed else 1) / (4 if dtype.is_floating else 1)).astype(dtype.as_numpy_dtype)


def constants() -> None:
    names = "float32 float64 float16 bfloat16 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool string"
    names += " complex64 complex128 qint8 quint8 qint16 quint16 qint32"
    graph = v1.GraphDef()

    def add(name: str, tensor: Any, shape: list[int]) -> None:
        tensor.tensor_shape.CopyFrom(tf.TensorShape(shape).as_proto())
        attrs = {"dtype": v1.AttrValue(type=tensor.dtype), "value": v1.AttrValue(tensor=tensor)}
        graph.node.add(name=name, op="Const", attr=attrs)

    def proto(dtype: tf.DType, **fields: Any) -> Any:
        return v1.AttrValue(tensor={"dtype": dtype.as_datatype_enum, **fields}).tensor

    for dtype in map(tf.as_dtype, names.split()):
        values = sample(dtype)
        is_text = dtype == tf.string
        content = (
            b"".join([*(varint(len(each)) for each in values.flat), *values.flat]) if is_text else values.tobytes()
        )
        add(f"{dtype.name}_content", proto(dtype, tensor_content=content), [2, 3])
        listed = proto(dtype)
        for i in range(3):
            one = values[0, i : i + 1]
            listed.MergeFrom(tf.make_tensor_proto(one[0].tolist() if dtype.is_quantized else one, dtype))
        add(f"{dtype.name}_repeated", listed, [2, 3])
        add(f"{dtype.name}_zeros", proto(dtype), [2])
        add(f"{dtype.name}_empty", proto(dtype), [0, 3])
    add("large_content", tf.make_tensor_proto(np.arange(1100, dtype=np.float32)), [1100])
    write_message("constants.pb", graph)
    with new_session() as session:
        tf.import_graph_def(graph, name="")
        # TensorFlow leaves a quantised constant without values uninitialised.
        unset = {node.name for node in graph.node if node.name.startswith("q") and node.name.endswith("zeros")}
        write_answers("constants.npz", session, [node.name for node in graph.node if node.name not in unset])


def frozen_graphs() -> None:
    with new_session() as session:
        affine(session)
        frozen = v1.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    write_message("frozen.pb", frozen)
    write_message("frozen.pbtxt", frozen)
    Path("frozen.pb.gz").write_bytes(gzip.compress(Path("frozen.pb").read_bytes(), mtime=0))

    @tf.function
    def looped(x: Any) -> Any:
        return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y + B / 2), (0, x @ W))[1]

    with new_session() as session:
        tf.identity(looped(v1.placeholder(tf.float32, [None, 3], "x")), "y")
        write_message("functions.pb", session.graph_def)
        write_message("functions.pbtxt", session.graph_def)
    with new_session() as session:
        lookup()
        v1.tables_initializer()
        write_message("table/frozen.pb", session.graph_def)
        shutil.copy("words.txt", "table")
    with new_session() as session:
        affine(session)
        write_message("ops.pb", v1.train.export_meta_graph().meta_info_def.stripped_op_list)
        write_message("ops.pbtxt", v1.train.export_meta_graph().meta_info_def.stripped_op_list)


def save(session: Any, prefix: str, *, state: bool = False, **options: Any) -> None:
    Path(prefix).parent.mkdir(exist_ok=True)
    v1.train.Saver(save_relative_paths=True, **options).save(session, prefix, write_state=state)


def checkpoints() -> None:
    for folder, version, sharded in (
        ("v2", 2, False),
        ("v2_sharded", 2, True),
        ("v1", 1, False),
        ("v1_sharded", 1, True),
    ):
        with new_session() as session:
            affine(session, resource=folder == "v2_sharded")
            if folder == "v2":
                v1.train.export_meta_graph("without_saver.meta")
                write_message("unfrozen.pb", session.graph_def)
            save(session, f"{folder}/model.ckpt-7", state=folder == "v2", write_version=version, sharded=sharded)
    write_message("text.meta.pbtxt", v1.MetaGraphDef.FromString(Path("v2/model.ckpt-7.meta").read_bytes()))
    with new_session() as session:
        affine(session, scale=2)
        save(session, "doubled/model.ckpt")


def typed_variables(parts: tuple[int, int]) -> list[str]:
    """Variables of many types, and two that are split into `parts` along their first axis and their second."""
    types = tf.float32, tf.float64, tf.float16, tf.int8, tf.int32, tf.int64, tf.bool, tf.string, tf.complex64
    values = {dtype.name: sample(dtype) for dtype in types}
    values.update(scalar=np.array(7, np.int64), empty=np.zeros([0, 2], np.float32))
    for name, value in values.items():
        tf.identity(v1.Variable(value, name=f"variables/{name}", use_resource=False), name)
    # The offsets of the long one's slices take one, two and three bytes in their keys.
    split: dict[str, Any] = {
        "long": (np.arange(13000) % 100).astype(np.int8),
        "wide": np.arange(35, dtype=np.float32).reshape(5, 7),
    }
    for axis, (name, value) in enumerate(split.items()):
        partitioner = v1.fixed_size_partitioner(parts[axis], axis) if parts[axis] > 1 else None
        variable = v1.get_variable(
            f"variables/{name}", value.shape, value.dtype, tf.zeros_initializer(), partitioner=partitioner
        )
        pieces = list(variable) if partitioner else [variable]
        for piece, part in zip(pieces, np.array_split(value, len(pieces), axis)):
            piece.load(part)
        tf.identity(variable, name)
    v1.variables_initializer(v1.global_variables()[: len(values)]).run()
    return [*values, *split]


def typed_checkpoints() -> None:
    for version in 1, 2:
        with new_session() as session:
            names = typed_variables((3, 3))
            save(session, f"types/v{version}", write_version=version)
            write_answers("types/answers.npz", session, names)
    with new_session():
        typed_variables((1, 2))
        v1.train.Saver().export_meta_graph("types/repartitioned.meta")
    Path("types/v1.meta").unlink()  # Its graph is that of v2.meta.


def saved_models_v1() -> None:
    builder = v1.saved_model.Builder("saved_v1")
    for tags, factor in (["serve"], 1), (["train", "gpu"], 10):
        with new_session() as session:
            x, y = affine(session)
            words, ids = lookup()
            predict = v1.saved_model.predict_signature_def
            signatures = {
                "serving_default": predict({"features": x}, {"scores": y * factor}),
                "lookup": predict({"text": words}, {"numbers": ids}),
                "sparse": predict({"features": x}, {"nonzero": tf.sparse.from_dense(y)}),
            }
            options = {
                "signature_def_map": signatures,
                "assets_collection": v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
                "main_op": v1.tables_initializer(),
                "strip_default_attrs": True,
            }
            if factor == 1:
                builder.add_meta_graph_and_variables(session, tags, **options)
            else:
                builder.add_meta_graph(tags, **options)
    builder.save()
    saved = SavedModel.FromString(Path("saved_v1/saved_model.pb").read_bytes())
    del saved.meta_graphs[1]
    Path("saved_v1.pbtxt.gz").write_bytes(gzip.compress(text_format.MessageToBytes(saved), mtime=0))


class Module(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self.w, self.b, self.calls = tf.Variable(W), tf.Variable(B), tf.Variable(40)
        self.table = tf.lookup.StaticHashTable(vocabulary(), -1)

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def predict(self, x: Any) -> dict[str, Any]:
        return {"y": x @ self.w + self.b}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
    def lookup(self, text: Any) -> dict[str, Any]:
        return {"numbers": self.table.lookup(text)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def count(self, step: Any = tf.constant(2)) -> dict[str, Any]:  # noqa: B008
        return {"calls": self.calls.assign_add(step)}


def saved_model_v2() -> None:
    module = Module()
    signatures = {"serving_default": module.predict, "lookup": module.lookup, "count": module.count}
    tf.saved_model.save(module, "saved_v2", signatures)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number // 128)


def wire(number: int, *content: bytes) -> bytes:
    """A length-delimited field. TensorFlow 2 no longer has the session bundle's messages."""
    return varint(number * 8 + 2) + varint(sum(map(len, content))) + b"".join(content)


def session_bundle() -> None:
    def generic(group: bytes, key: bytes, tensor: bytes) -> bytes:
        return wire(2, wire(1, group), wire(2, wire(3, wire(1, wire(1, key), wire(2, wire(1, tensor))))))

    with new_session() as session:
        affine(session)
        lookup()
        v1.add_to_collection("serving_init_op", v1.tables_initializer())
        asset = v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS)[0].name.encode()
        save(session, "bundle/export", write_version=1, sharded=True)
    meta = v1.MetaGraphDef.FromString(Path("bundle/export.meta").read_bytes())
    signatures = generic(b"inputs", b"features", b"x:0") + generic(b"outputs", b"scores", b"y:0")
    for collection, kind, value in (
        ("serving_signatures", "Signatures", signatures),
        ("serving_assets", "AssetFile", wire(1, wire(1, asset)) + wire(2, b"fruit.txt")),
    ):
        type_url = f"type.googleapis.com/tensorflow.serving.{kind}"
        meta.collection_def[collection].any_list.value.add(type_url=type_url, value=value)
    write_message("bundle/export.meta", meta)
    Path("bundle/assets").mkdir()
    shutil.copy("words.txt", "bundle/assets/fruit.txt")


def main() -> None:
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir(parents=True)
    os.chdir(OUT)
    Path("words.txt").write_text(WORDS)
    for write in constants, frozen_graphs, checkpoints, typed_checkpoints, saved_models_v1, saved_model_v2:
        write()
    session_bundle()
    Path("words.txt").unlink()


if __name__ == "__main__":
    main()
