"""Trains small random forests and boosted trees, and compares tfmini-run with TensorFlow Decision Forests on each."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
import ydf
from tensorflow_decision_forests.tensorflow.ops.inference import api

Columns = dict[str, Any]
_WORDS = np.array([f"w{i}" for i in range(40)])
_SET_SIZE = 3


def examples(rng: np.random.Generator, count: int, words: int) -> Columns:
    """A NaN, an empty string and -1 are missing values. The last two words are new to a forest."""
    columns: Columns = {f"x{i}": rng.normal(size=count).round(i + 1).astype(np.float32) for i in range(3)}
    columns["flag"] = rng.integers(0, 2, count).astype(np.float32)
    for name in "x0", "x1", "flag":
        columns[name][rng.random(count) < 0.15] = np.nan
    columns["word"] = np.where(rng.random(count) < 0.15, "", rng.choice(_WORDS[:words], count))
    columns["bag"] = rng.choice(_WORDS[:words], (count, _SET_SIZE))
    columns["bag_size"] = rng.integers(0, _SET_SIZE + 1, count)
    return columns


def _learner(rng: np.random.Generator, task: Any, features: list[Any]) -> Any:
    options = {"label": "y", "task": task, "features": features, "max_depth": int(rng.integers(2, 9))}
    if rng.random() < 0.3:
        options["split_axis"] = "SPARSE_OBLIQUE"
    elif rng.random() < 0.3:
        options["missing_value_policy"] = "LOCAL_IMPUTATION"
    if task == ydf.Task.RANKING:
        options["ranking_group"] = "group"
    if task == ydf.Task.CATEGORICAL_UPLIFT:
        return ydf.RandomForestLearner(
            label="y", task=task, features=["x0", "x1"], uplift_treatment="treated", num_trees=5
        )
    if task == ydf.Task.RANKING or rng.random() < 0.5:
        return ydf.GradientBoostedTreesLearner(num_trees=int(rng.integers(1, 12)), validation_ratio=0.0, **options)
    if rng.random() < 0.2:
        return ydf.CartLearner(**options)
    return ydf.RandomForestLearner(num_trees=int(rng.integers(1, 12)), winner_take_all=rng.random() < 0.5, **options)


def train(rng: np.random.Generator, words: int, folder: Path) -> None:
    data = examples(rng, 300, words)
    bags = [list(bag[:size]) for bag, size in zip(data.pop("bag"), data.pop("bag_size"))]
    score: Any = sum(np.nan_to_num(data[name], nan=1) * rng.normal() for name in ("x0", "x1", "x2", "flag"))
    score += [sum(int(word[1:] or 0) % 3 for word in [own, *bag]) for own, bag in zip(data["word"], bags)]
    task = rng.choice(
        [ydf.Task.CLASSIFICATION, ydf.Task.REGRESSION, ydf.Task.RANKING, ydf.Task.CATEGORICAL_UPLIFT],
        p=[0.6, 0.25, 0.1, 0.05],
    )
    grades = np.argsort(np.argsort(score)) * rng.integers(2, 5) // len(score)
    data |= {"y": score if task == ydf.Task.REGRESSION else grades, "group": np.arange(len(score)) // 10}
    if task == ydf.Task.CATEGORICAL_UPLIFT:
        data |= {"y": (score > np.median(score)).astype(int), "treated": np.arange(len(score)) % 2}
    data |= {"bag": np.array(bags, object), "flag": np.nan_to_num(data["flag"]) > 0}
    kinds = {"word": ydf.Semantic.CATEGORICAL, "bag": ydf.Semantic.CATEGORICAL_SET, "flag": ydf.Semantic.BOOLEAN}
    features: list[Any] = [name for name in ("x0", "x1", "x2") if name == "x0" or rng.random() < 0.7]
    features += [(name, kind) for name, kind in kinds.items() if rng.random() < 0.7]
    _learner(rng, task, features).train(data).save(str(folder))


def export(trained: Path, folder: Path, feeds: Columns, gives_leaves: bool) -> np.ndarray:
    """Writes a SavedModel, and returns its predictions, or the leaves that the examples reach."""
    module = tf.Module()
    module.forest = api.ModelV2(str(trained), verbose=False, output_types=["LEAVES"] if gives_leaves else [])
    forest = ydf.load_model(str(trained))
    used = forest.input_feature_names()
    if "bag" in used and (gives_leaves or not forest.list_compatible_engines()):
        # Decision Forests' slow engine overlooks items of a set that is not in its dictionary's order.
        items = next(column for column in forest.data_spec().columns if column.name == "bag").categorical.items
        for bag, size in zip(feeds["bag"], feeds["bag_size"]):
            bag[:size] = sorted(bag[:size], key=lambda word: items[word].index if word in items else 0)

    @tf.function
    def predict(**columns: Any) -> Any:
        columns["bag"] = tf.RaggedTensor.from_tensor(columns["bag"], columns.pop("bag_size"))
        features = {name: columns[name] for name in used}
        return {
            "y": module.forest.apply_get_leaves(features)
            if gives_leaves
            else module.forest.apply(features).dense_predictions
        }

    specs = {name: tf.TensorSpec([None, *x.shape[1:]], tf.constant(x).dtype, name) for name, x in feeds.items()}
    signature = predict.get_concrete_function(**specs)
    tf.saved_model.save(module, str(folder), signature)
    return np.asarray(signature(**{name: tf.constant(x) for name, x in feeds.items()})["y"])


def compare(command: Path, seed: int, folder: Path) -> str:
    """What differs, if anything. Leaves the model, inputs.npz and expected.npz in the folder."""
    rng = np.random.default_rng(seed)
    words = int(rng.choice([4, 12, 38]))
    train(rng, words, folder / "trained")
    feeds = examples(rng, 100, words + 2)
    expected = export(folder / "trained", folder / "model", feeds, gives_leaves=seed % 10 == 5)
    shutil.rmtree(folder / "trained")
    np.savez_compressed(folder / "inputs.npz", **feeds)
    np.savez_compressed(folder / "expected.npz", y=expected)
    arguments: list[str | Path] = [
        folder / "model",
        "--input",
        folder / "inputs.npz",
        "--compare",
        folder / "expected.npz",
    ]
    run = subprocess.run([command, *arguments, "--tolerance", "1e-5"], capture_output=True, text=True, check=False)
    return run.stdout + run.stderr if run.returncode != 0 else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0, help="that of the first model")
    parser.add_argument("--run", type=Path, default=Path("build/tfmini-run"), help="tfmini-run's path")
    parser.add_argument("--keep", type=Path, help="a folder to leave the models in")
    options = parser.parse_args()
    ydf.verbose(0)
    mismatches = 0
    with tempfile.TemporaryDirectory() as temporary:
        for seed in range(options.seed, options.seed + options.models):
            folder = Path(options.keep or temporary) / f"forest_{seed}"
            why = compare(options.run, seed, folder)
            if why:
                mismatches += 1
                print(f"MISMATCH seed {seed}: {why}", flush=True)
    print(f"{options.models} models, {mismatches} mismatches")
    return int(mismatches > 0)


if __name__ == "__main__":
    sys.exit(main())
