"""The fused recurrent cells, the CTC ops and edit distance.

TensorFlow has no CPU kernel for CudnnRNN and no GatherTree; tests/kernels/rnn_test.cc covers those.
"""

from __future__ import annotations

import math

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Draw, draws


def _weights(d: Draw, rows: int, columns: int, dtype: tf.DType) -> np.ndarray:
    reach = 1 / math.sqrt(rows)
    return d.tensor([rows + d.rarely(), columns], dtype, -reach, reach)


@draws("LSTMBlockCell BlockLSTM BlockLSTMV2", golden_bytes=4000)
def block_lstm(d: Draw) -> Case:
    dtype, batch, features, units = d.dtype(), d.dim(1, 20), d.dim(1, 70), d.dim(1, 70)
    steps = [] if d.op == "LSTMBlockCell" else [d.dim(1, 9)]
    length = [d.integer(0, size) if d.flag(0.3) else size for size in steps]
    case = d.call(
        *length,
        d.tensor([*steps, batch, features], dtype),
        d.tensor([batch, units], dtype),
        d.tensor([batch + d.rarely(), units], dtype, -1, 1),
        _weights(d, features + units, 4 * units, dtype),
        *[d.tensor([units], dtype, -1, 1) for _ in range(3)],
        d.tensor([4 * units], dtype, -1, 1),
        **d.attrs("use_peephole", forget_bias=d.pick(1.0, 0.0, -0.5), cell_clip=d.pick(3.0, 0.0, -1.0, 0.4)),
    )
    # TensorFlow rounds to half after each operation, and past seq_len_max it sets only cs and h.
    case = case.within(2e-2) if dtype == tf.float16 else case
    return case if length == steps else case.only(1, 6)


@draws("GRUBlockCell", golden_bytes=3000)
def gru_block_cell(d: Draw) -> Case:
    batch, features, units = d.dim(1, 20), d.dim(1, 70), d.dim(1, 70)
    return d.call(
        d.tensor([batch, features]),
        d.tensor([batch + d.rarely(), units]),
        _weights(d, features + units, 2 * units, tf.float32),
        _weights(d, features + units, units, tf.float32),
        d.tensor([2 * units]),
        d.tensor([units]),
    )


def _logits(d: Draw, least_classes: int) -> tuple[np.ndarray, list[int]]:
    """Logits without ties, and a length for each sequence."""
    steps, batch, classes = d.dim(1, 35) + d.integer(0, 3), d.dim(1, 8), d.dim(least_classes, 35)
    logits = d.rng().normal(0, d.pick(1, 4), [steps, batch, classes]).astype(d.dtype().as_numpy_dtype)
    return logits, [steps + 1 if d.rarely() else steps - d.integer(0, steps) * d.flag() for _ in range(batch)]


@draws("CTCGreedyDecoder")
def ctc_greedy(d: Draw) -> Case:
    logits, lengths = _logits(d, 1)
    classes = logits.shape[2]
    blank = classes if d.rarely() else d.pick(-1, d.integer(-classes, classes - 1))
    return d.call(np.round(logits) if d.flag(0.3) else logits, lengths, **d.attrs("merge_repeated", blank_index=blank))


@draws("CTCBeamSearchDecoder", weight=2, golden=16, golden_bytes=3000)
def ctc_beam(d: Draw) -> Case:
    logits, lengths = _logits(d, 2)
    width = d.pick(1, 2, 3, 5, 16, 100)
    paths = width + 1 if d.rarely() else d.integer(1, min(width, 3))
    # TensorFlow adds probabilities in float, whatever the type.
    return d.call(logits, lengths, **d.attrs("merge_repeated", beam_width=width, top_paths=paths)).within(1e-4)


@draws("CTCLoss", golden=12, golden_bytes=3000)
def ctc_loss(d: Draw) -> Case:
    logits, lengths = _logits(d, 2)
    lengths = [max(length, 1) for length in lengths]
    blank = logits.shape[2] - 1
    rows = [
        d.indices([d.integer(1, length + d.flag(0.2))], blank).tolist() + [blank] * d.rarely() for length in lengths
    ]
    indices = np.array([[row, i] for row, labels in enumerate(rows) for i in range(len(labels))], np.int64)
    attrs = d.attrs("preprocess_collapse_repeated", "ctc_merge_repeated", "ignore_longer_outputs_than_inputs")
    return d.call(logits, indices, [label for row in rows for label in row], lengths, **attrs).within(5e-4)


@draws("EditDistance", golden=12)
def edit_distance(d: Draw) -> Case:
    dtype, rank = d.dtype(), d.integer(1, 2)
    inputs = []
    for _ in range(2):
        shape = [*d.shape(rank, 1, 3), d.dim(1, 20)]
        indices = [[*at, i] for at in np.ndindex(*shape[:-1]) for i in range(d.integer(0, shape[-1]))]
        values = d.tensor([len(indices)], dtype, 0, 2)
        inputs += [np.array(indices, np.int64).reshape(-1, rank + 1), values, np.array(shape, np.int64)]
    return d.call(*inputs, **d.attrs("normalize"))
