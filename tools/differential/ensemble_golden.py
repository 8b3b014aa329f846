"""Writes tests/data/golden/ensembles.pb.gz: random boosted trees of the Estimators. Run it under TensorFlow 1.14."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.kernels.boosted_trees.boosted_trees_pb2 import TreeEnsemble
from tensorflow.python.ops import gen_boosted_trees_ops as ops

from tools.differential.case import Case
from tools.differential.suite import encode_case, write_suite

FEATURES, BUCKETS = 3, 5


def _ensemble(random: Any, width: int) -> bytes:
    ensemble = TreeEnsemble()
    for _ in range(random.randint(0, 6)):
        tree, splits = ensemble.trees.add(), random.randint(0, 8)
        ensemble.tree_weights.append(random.uniform(0.1, 1))
        for i in range(splits):
            fields = {"feature_id": random.randint(FEATURES), "left_id": 2 * i + 1, "right_id": 2 * i + 2}
            if random.rand() < 0.3:
                tree.nodes.add(categorical_split={"value": random.randint(BUCKETS), **fields})
            else:
                tree.nodes.add(bucketized_split={"threshold": random.randint(BUCKETS), **fields})
        for values in random.normal(size=(splits + 1, width)):
            tree.nodes.add(leaf={"scalar": values[0]} if width == 1 else {"vector": {"value": values}})
    return bytes(ensemble.SerializeToString())


def _entry(number: int) -> Any:
    random, width = np.random.RandomState(number), 1 + number % 3
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, [None, FEATURES], "x")
        trees, quantiles = (
            ops.boosted_trees_ensemble_resource_handle_op(),
            ops.boosted_trees_quantile_stream_resource_handle_op(),
        )
        made = [
            ops.boosted_trees_create_ensemble(trees, 0, b""),
            ops.boosted_trees_create_quantile_stream_resource(quantiles, 0.01, FEATURES),
        ]
        with tf.control_dependencies(made):
            values = np.sort(random.normal(size=(FEATURES, BUCKETS)).astype(np.float32))
            edges = [tf.compat.v1.placeholder_with_default(row, None) for row in values]  # As if they were restored.
            filled = [
                ops.boosted_trees_deserialize_ensemble(trees, 7, tf.constant(_ensemble(random, width), name="model")),
                ops.boosted_trees_quantile_stream_resource_deserialize(quantiles, edges),
            ]
        with tf.control_dependencies(filled):
            boundaries = ops.boosted_trees_quantile_stream_resource_get_bucket_boundaries(quantiles, FEATURES)
            buckets = ops.boosted_trees_bucketize(tf.unstack(x, axis=1), boundaries)
            fetches = [ops.boosted_trees_predict(trees, buckets, width).name]
        feeds = {"x:0": random.normal(size=(9, FEATURES)).astype(np.float32)}
        case, expected = Case(graph.as_graph_def(), feeds, fetches), session.run(fetches, feeds)
    return encode_case(f"BoostedTreesPredict/{number}", "BoostedTreesPredict", case, expected)


if __name__ == "__main__":
    write_suite(Path(__file__).parents[2] / "tests/data/golden/ensembles.pb.gz", [*map(_entry, range(12))])
