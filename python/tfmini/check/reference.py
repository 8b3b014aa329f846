"""A model in TensorFlow, loaded as its own programs would, and asked by tfmini's names."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.tools.saved_model_utils import get_saved_model_tag_sets

import tfmini
from tfmini.check.probes import Probes

Feeds = Mapping[str, np.ndarray]
Run = Callable[[], list[Any]]
v1 = tf.compat.v1


def _graph_file(model: tfmini.Model) -> Path:
    files = [path for path in model._native.files() if path.is_file()]
    graphs = [path for path in files if path.name.startswith("saved_model.") or path.name.endswith(".meta")]
    return (graphs or files)[0]


def _default_tags(folder: Path) -> list[str]:
    offered: list[list[str]] = get_saved_model_tag_sets(str(folder))
    return next(tags for tags in (["serve"], [], offered[0]) if tags in offered)


class SessionReference:
    """A GraphDef, a MetaGraph or a SavedModel, in a session of TensorFlow 1."""

    def __init__(self, model: tfmini.Model, path: Path, tags: Sequence[str]) -> None:
        self._model = model
        self._session = v1.Session(graph=tf.Graph())
        with self._session.graph.as_default():
            if path.name.startswith("saved_model."):
                v1.saved_model.load(self._session, tags, str(path.parent))
                return
            if path.name.endswith(".meta"):
                saver = v1.train.import_meta_graph(str(path), clear_devices=True)
                if saver is not None:
                    saver.restore(self._session, str(path).removesuffix(".meta"))
                self._session.run(v1.tables_initializer())
                return
            graph = v1.GraphDef()
            if "text" in model.inspect().format:
                text_format.Parse(path.read_text("utf-8-sig"), graph)
            else:
                graph.ParseFromString(path.read_bytes())
            for node in graph.node:
                node.device = ""
            tf.import_graph_def(graph, name="")
            if any(node.name == "init_all_tables" for node in graph.node):
                self._session.run("init_all_tables")

    def prepare(self, feeds: Feeds, fetches: Sequence[tfmini.TensorInfo]) -> Run:
        feed_dict = {self._model.describe(name).tensor: value for name, value in feeds.items()}
        return lambda: list(self._session.run([tensor.tensor for tensor in fetches], feed_dict))


class FunctionReference:
    """A signature or a function of an object from tf.saved_model.load."""

    def __init__(self, model: tfmini.Model, loaded: Any, signature: tfmini.Signature) -> None:
        self._model, self._loaded, self._signature = model, loaded, signature
        self._function = loaded.signatures.get(signature.key) or self._trace(getattr(loaded, signature.key))

    def _trace(self, function: Any) -> Any:
        """The one that takes these inputs, and does not train."""
        for trace in getattr(function, "concrete_functions", [function]):
            leaves = tf.nest.flatten(trace.structured_input_signature)
            specs = [(leaf.dtype.name, leaf.shape) for leaf in leaves if isinstance(leaf, tf.TensorSpec)]
            wanted = [(tensor.dtype, tf.TensorShape(tensor.shape)) for tensor in self._signature.inputs]
            if sorted(map(str, specs)) == sorted(map(str, wanted)) and not any(leaf is True for leaf in leaves):
                return trace
        raise tfmini.Error(f"TensorFlow has no trace of {self._signature.key!r} for its inputs")

    def _arguments(self, feeds: Feeds) -> list[Any]:
        keys = {self._model.describe(tensor.name).tensor: tensor.name for tensor in self._signature.inputs}
        given = {keys.get(self._model.describe(name).tensor): value for name, value in feeds.items()}
        if None in given:
            raise tfmini.Error("TensorFlow 2 can be fed only the signature's inputs")
        names = [tensor.name for tensor in self._signature.inputs]
        if self._signature.key in self._loaded.signatures:
            names.sort()
        return [tf.constant(given[name], slot.dtype) for name, slot in zip(names, self._function.inputs, strict=False)]

    def prepare(self, feeds: Feeds, fetches: Sequence[tfmini.TensorInfo]) -> Run:
        arguments = self._arguments(feeds)
        function = self._function
        keys = [tensor.name for tensor in self._signature.outputs]
        if all(tensor.name in keys for tensor in fetches):
            order = sorted(keys) if isinstance(function.structured_outputs, dict) else keys

            def run() -> list[Any]:
                results = tf.nest.flatten(
                    function._call_flat(arguments, function.captured_inputs), expand_composites=True
                )
                return [results[order.index(tensor.name)].numpy() for tensor in fetches]

            return run
        # The function is the one that the graph's outermost call names.
        probes = Probes(function.graph.as_graph_def())
        names = [probes.add(tensor.tensor.partition("/")[2] or ":0", tensor.dtype or "float32") for tensor in fetches]
        if None in names:
            raise tfmini.Error(f"TensorFlow cannot give {fetches[names.index(None)].name!r}")

        def imported(*inputs: Any) -> Any:
            slots = [slot.name for slot in function.inputs]
            return tf.import_graph_def(probes.graph, dict(zip(slots, inputs, strict=True)), names)

        wrapped = v1.wrap_function(imported, [tf.TensorSpec(slot.shape, slot.dtype) for slot in function.inputs])
        return lambda: [result.numpy() for result in wrapped(*arguments, *function.captured_inputs)]


def load(model: tfmini.Model, tags: Sequence[str]) -> SessionReference | FunctionReference:
    path = _graph_file(model)
    if model.inspect().format.endswith("in an archive"):
        raise tfmini.Error("TensorFlow reads no archive; unpack it first")
    chosen = [s for s in model.signatures.values() if (s.inputs, s.outputs) == (model.inputs, model.outputs)]
    if path.name.startswith("saved_model."):
        tags = tags or _default_tags(path.parent)
    if path.name.startswith("saved_model.") and chosen:
        loaded = tf.saved_model.load(str(path.parent), tags)
        if not hasattr(loaded, "prune"):  # Only what TensorFlow 1 has saved has that.
            return FunctionReference(model, loaded, chosen[0])
    return SessionReference(model, path, tags)
