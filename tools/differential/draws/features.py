"""Whole graphs that Keras's text layers and feature columns write, with their initialisers wired in."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, array, draws
from tools.differential.graph import attr_value
from tools.differential.tensors import to_proto

_WORDS = ["the", "cat", "sat", "on", "a", "mat", "caf\u00e9"]


def _words(d: Draw, shape: list[int]) -> np.ndarray:
    return array(d.rng().choice([*_WORDS, "dog", "", "Zebra"], shape), "string")


def _sentences(d: Draw, count: int) -> np.ndarray:
    rng = d.rng()
    return array(
        [" ".join(rng.choice([*_WORDS, "The", "dog,", "mat!"], rng.integers(6))) for _ in range(count)], "string"
    )


def _dense_parts(result: Any) -> list[Any]:
    return [tf.identity(part) for part in tf.nest.flatten(result, expand_composites=True)]


def _add(graph: Any, name: str, op: str, inputs: list[str], **types: Any) -> Any:
    return graph.node.add(
        name=name, op=op, input=inputs, attr={key: attr_value("type", each) for key, each in types.items()}
    )


def _add_const(graph: Any, name: str, value: np.ndarray) -> None:
    node = _add(graph, name, "Const", [], dtype=to_proto(value).dtype)
    node.attr["value"].tensor.CopyFrom(to_proto(value))


def _add_table(graph: Any, name: str, table: Any) -> None:
    """A copy of an eager table, which is filled before the node `name` hands it on."""
    keys, values = (part.numpy() for part in table.export())
    order = np.argsort(keys)
    _add_const(graph, f"{name}/keys", keys[order])
    _add_const(graph, f"{name}/values", values[order])
    _add(graph, f"{name}/table", "HashTableV2", [], key_dtype=table.key_dtype, value_dtype=table.value_dtype)
    inputs = [f"{name}/{part}" for part in ("table", "keys", "values")]
    _add(graph, f"{name}/fill", "LookupTableImportV2", inputs, Tin=table.key_dtype, Tout=table.value_dtype)
    _add(graph, name, "Identity", [f"{name}/table", f"^{name}/fill"], T=tf.resource)


def _traced(layer: Any, *inputs: np.ndarray) -> Case:
    def call(*tensors: Any) -> list[Any]:
        return _dense_parts(layer(tensors if len(tensors) > 1 else tensors[0]))

    # Keras's sparse encodings need the batch size.
    batch = len(inputs[0]) if getattr(layer, "sparse", False) else None
    specs = [tf.TensorSpec([batch, *x.shape[1:]], to_proto(x).dtype) for x in inputs]
    function = tf.function(call, autograph=False).get_concrete_function(*specs)
    graph = function.graph.as_graph_def()
    for value, placeholder in function.graph.captures:
        name = placeholder.op.name
        graph.node.remove(next(node for node in graph.node if node.name == name))
        if value.dtype == tf.resource:
            _add_table(graph, name, getattr(layer, "_lookup_layer", layer).lookup_table)
        else:
            _add_const(graph, name, value.numpy())
    return Case(graph, {x.name: value for x, value in zip(function.inputs, inputs)}, [y.name for y in function.outputs])


@draws("KerasTextVectorization", golden=6, golden_bytes=30000)
def text_vectorization(d: Draw) -> Case:
    mode = d.pick("int", "multi_hot", "count", "tf_idf")
    options: dict[str, Any] = {"ngrams": d.pick(None, 2), "split": d.pick("whitespace", "whitespace", "character")}
    if mode == "int":
        options |= d.pick({}, {"output_sequence_length": 4}, {"ragged": True})
    if mode == "tf_idf":
        options["idf_weights"] = np.linspace(0.5, 2, len(_WORDS) + 1)
    layer = tf.keras.layers.TextVectorization(
        vocabulary=[*_WORDS, "the cat"], output_mode=mode, name="layer", **options
    )
    return _traced(layer, _sentences(d, d.dim(1, 5)))


@draws("KerasLookup", golden=6, golden_bytes=20000)
def lookup(d: Draw) -> Case:
    mode, shape = d.pick("int", "multi_hot", "count", "one_hot"), d.shape(2, low=1, high=5)
    options = {"output_mode": mode, "num_oov_indices": d.integer(1, 3), "name": "layer"}
    if mode == "int" and d.flag(0.3):
        return _traced(
            tf.keras.layers.StringLookup(vocabulary=_WORDS, invert=True, **options), d.indices(shape, 12, "int64")
        )
    options["sparse"] = mode != "int" and d.flag(0.3)
    if d.flag():
        return _traced(
            tf.keras.layers.StringLookup(vocabulary=_WORDS, mask_token=d.pick(None, ""), **options), _words(d, shape)
        )
    return _traced(tf.keras.layers.IntegerLookup(vocabulary=[7, 3, 5, 11], **options), d.indices(shape, 12, "int64"))


@draws("KerasEncoding", golden=6, golden_bytes=20000)
def encoding(d: Draw) -> Case:
    layers, rows, kind = tf.keras.layers, d.dim(1, 5), d.pick("hash", "category", "cross")
    if kind == "cross":
        layer = layers.HashedCrossing(11, output_mode=d.pick("int", "one_hot"), name="layer")
        return _traced(layer, _words(d, [rows, 1]), d.indices([rows, 1], 9, "int64"))
    if kind == "category":
        mode = d.pick("multi_hot", "count", "one_hot")
        layer = layers.CategoryEncoding(6, output_mode=mode, sparse=d.flag(), dtype="int64", name="layer")
        return _traced(layer, d.indices([rows, 3], 6, "int64"))
    layer = layers.Hashing(13, salt=d.pick(None, 7), output_mode=d.pick("int", "multi_hot", "count"), name="layer")
    return _traced(layer, d.pick(_words(d, [rows, 3]), d.indices([rows, 2], 99, "int64")))


def _initialised_in_place(graph: Any, inputs: dict[Any, np.ndarray], outputs: list[Any]) -> Case:
    """Makes each reader of a table or a variable wait for the node that fills it."""
    proto = graph.as_graph_def()
    writers = {
        node.input[0]: node.name for node in proto.node if node.op in ("AssignVariableOp", "LookupTableImportV2")
    }
    for node in proto.node:
        if node.op == "HashTableV2":
            node.attr["shared_name"].s = node.name.encode()  # In place of a random one.
        node.input.extend([f"^{writers[name]}" for name in node.input if writers.get(name, node.name) != node.name])
    fetches = [output.name for output in outputs]
    needed = tf.compat.v1.graph_util.extract_sub_graph(proto, [each.op.name for each in [*inputs, *outputs]])
    return Case(needed, {x.name: value for x, value in inputs.items()}, fetches)


def _categorical_column(d: Draw) -> Any:
    columns = tf.feature_column
    buckets = columns.bucketized_column(columns.numeric_column("number"), [-1.0, 0.0, 1.5])
    listed = columns.categorical_column_with_vocabulary_list("word", _WORDS, num_oov_buckets=d.pick(0, 2))
    return d.pick(
        listed,
        columns.categorical_column_with_hash_bucket("word", 9),
        columns.categorical_column_with_identity("id", 6, default_value=0),
        columns.crossed_column([buckets, "word"], 10),
        columns.weighted_categorical_column(columns.categorical_column_with_hash_bucket("id", 5, tf.int64), "weight"),
        buckets,
    )


@draws("FeatureColumns", golden=10, golden_bytes=30000)
def feature_columns(d: Draw) -> Case:
    rows, rng, column = d.dim(1, 5), d.rng(), _categorical_column(d)
    values = {
        "word": _words(d, [rows, 2]),
        "number": d.tensor([rows, 1]),
        "id": d.indices([rows, 2], 8, "int64"),
        "weight": d.tensor([rows, 2], low=0.5),
    }

    def weights(shape: Any, **_: Any) -> Any:
        return tf.constant(rng.normal(size=list(shape)), tf.float32)

    embedding = tf.feature_column.embedding_column(column, 3, d.pick("mean", "sum", "sqrtn"), weights)
    dense = [d.pick(embedding, tf.feature_column.indicator_column(column)), tf.feature_column.numeric_column("number")]
    with tf.Graph().as_default() as graph:
        v1 = tf.compat.v1
        features = {key: v1.placeholder(to_proto(x).dtype, [None, x.shape[1]], key) for key, x in values.items()}
        output = v1.feature_column.input_layer(features, dense)
        return _initialised_in_place(graph, {features[key]: x for key, x in values.items()}, [output])


@draws("TextEmbedding", golden=4, golden_bytes=30000)
def text_embedding(d: Draw) -> Case:
    """The graph of TensorFlow Hub's token-based sentence embeddings."""
    with tf.Graph().as_default() as graph:
        sentences = tf.compat.v1.placeholder(tf.string, [None])
        tokens = tf.compat.v1.string_split(tf.strings.regex_replace(sentences, r"\pP", ""))
        tokens, _ = tf.sparse.fill_empty_rows(tokens, "")
        entries = tf.lookup.KeyValueTensorInitializer(_WORDS, np.arange(len(_WORDS), dtype=np.int64))
        ids = tf.lookup.StaticVocabularyTable(entries, 3).lookup(tokens)
        table = d.tensor([len(_WORDS) + 3, 4])
        output = tf.nn.embedding_lookup_sparse(tf.constant(table), ids, None, combiner=d.pick("sqrtn", "mean", "sum"))
        return _initialised_in_place(graph, {sentences: _sentences(d, d.dim(1, 5))}, [output])


@draws("BoostedTreesBucketize")
def quantile_buckets(d: Draw) -> Case:
    count, rows = d.integer(1, 3), d.dim(1)
    boundaries = [np.sort(array(d.tensor([d.dim(1)], "int32", -4, 4), "float32")) for _ in range(count)]
    values = [array(d.tensor([rows], "int32", -10, 10) / 2, "float32") for _ in range(count)]
    # TensorFlow 2.19 has no kernel for it. This is what that of 1.14 gives.
    g, buckets = d.graph(), [np.minimum(np.searchsorted(b, x), len(b) - 1) for x, b in zip(values, boundaries)]
    return d.call(values, boundaries).answered_by(g.fetch([g.const(each, "int32") for each in buckets]))


@draws("NearestNeighbors")
def nearest_neighbors(d: Draw) -> Case:
    depth, uniform = d.dim(1), d.rng().uniform
    points, centers = (array(uniform(-3, 3, [d.dim(1, 9), depth]), "float32") for _ in range(2))
    return d.call(points, centers, d.integer(1, 6))
