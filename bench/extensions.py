"""Times the extensions against tensorflow_text and Decision Forests, and checks the answers.

Usage: python -m bench.extensions TEXT FOLDER. TEXT is a file of prose, and FOLDER gets the models.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import statistics
import subprocess
import timeit
from pathlib import Path
from typing import Any, Callable

import numpy as np
import sentencepiece
import tensorflow as tf
import tensorflow_text as text
import transformers
import ydf
from tensorflow_decision_forests.tensorflow.ops.inference import api

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RUNS = 30


def compare(folder: Path, function: Callable[[Any], Any], held: list[Any], *batches: np.ndarray) -> None:
    module = tf.Module()
    module.held = held
    spec = tf.TensorSpec([None, *batches[0].shape[1:]], tf.constant(batches[0]).dtype, "x")
    tf.saved_model.save(module, str(folder), tf.function(lambda x: {"y": function(x)}).get_concrete_function(spec))
    loaded = tf.saved_model.load(str(folder))
    for batch in batches:
        inputs, expected = (folder.with_name(f"{folder.name}_{len(batch)}_{kind}.npz") for kind in ("in", "out"))

        def run(x: Any = tf.constant(batch)) -> Any:  # noqa: B008
            return loaded.signatures["serving_default"](x=x)["y"].numpy()

        np.savez(inputs, x=batch)
        np.savez(expected, y=run())
        theirs = 1000 * statistics.median(timeit.repeat(run, number=1, repeat=RUNS))
        command = ["build/tfmini-run", str(folder), "--input", str(inputs), "--compare", str(expected)]
        report = subprocess.check_output([*command, "--device", "cpu", "--benchmark", str(RUNS), "--json"])
        ours = json.loads(report)["benchmark"]["median_ms"]
        print(f"{folder.name:14} {len(batch):5} {theirs:10.3f} {ours:8.3f} {theirs / ours:6.2f}", flush=True)


def bert(folder: Path, sentences: np.ndarray) -> None:
    vocabulary = transformers.AutoTokenizer.from_pretrained(ENCODER).get_vocab()
    rows = tf.lookup.KeyValueTensorInitializer([*vocabulary], [*vocabulary.values()], value_dtype=tf.int64)
    table = tf.lookup.StaticVocabularyTable(rows, 1)
    tokenizer = text.BertTokenizer(table, lower_case=True)
    compare(folder / "bert", lambda x: tokenizer.tokenize(x).flat_values, [table], sentences)
    fast = text.FastBertTokenizer(sorted(vocabulary, key=vocabulary.get), lower_case_nfd_strip_accents=True)
    compare(folder / "fast_bert", lambda x: fast.tokenize(x).flat_values, [], sentences)

    encoder = transformers.TFAutoModel.from_pretrained(ENCODER)

    def embed(x: Any) -> Any:
        pieces = tokenizer.tokenize(x).merge_dims(1, 2)[:, :126]
        ids, _ = text.combine_segments([pieces], vocabulary["[CLS]"], vocabulary["[SEP]"])
        mask = tf.ones_like(ids, tf.float32).to_tensor()
        states = encoder(input_ids=tf.cast(ids.to_tensor(), tf.int32), attention_mask=mask).last_hidden_state
        return tf.math.l2_normalize(tf.reduce_sum(states * mask[..., None], 1), 1)

    compare(folder / "embeddings", embed, [table, encoder.variables], sentences[:16])


def pieces(folder: Path, sentences: np.ndarray, algorithm: str) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences.tolist()),
        model_writer=model,
        model_type=algorithm,
        vocab_size=2000,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    tokenizer = text.SentencepieceTokenizer(model.getvalue())
    compare(folder / algorithm, lambda x: tokenizer.tokenize(x).flat_values, [tokenizer], sentences)


def forest(folder: Path, learner: Any) -> None:
    x = np.random.default_rng(1).normal(size=(5000, 20)).astype(np.float32)

    def columns(rows: Any) -> dict[str, Any]:
        return {f"x{i}": rows[:, i] for i in range(x.shape[1])}

    trained = folder.with_name(f"{folder.name}_trained")
    learner.train({"y": (np.sin(3 * x).sum(1) > 0).astype(int), **columns(x)}, verbose=0).save(str(trained))
    model = api.ModelV2(str(trained), verbose=False)
    compare(folder, lambda rows: model.apply(columns(rows)).dense_predictions, [model], x[:1000], x[:1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    words = options.text.read_text(encoding="utf-8").split()
    sentences = np.array([" ".join(words[i : i + 20]) for i in range(0, len(words), 20)][:1000])
    print(f"{'model':14} batch TensorFlow   tfmini  ratio  (ms, {os.cpu_count()} cores)")
    bert(options.folder, sentences)
    for algorithm in "unigram", "bpe":
        pieces(options.folder, sentences, algorithm)
    forest(options.folder / "boosted", ydf.GradientBoostedTreesLearner(label="y", num_trees=300, validation_ratio=0.0))
    forest(options.folder / "random_forest", ydf.RandomForestLearner(label="y", num_trees=300))


if __name__ == "__main__":
    main()
