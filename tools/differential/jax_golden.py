"""Writes tests/data/golden/jax.pb.gz: functions of JAX as jax2tf exports them, with JAX's answers.

Usage: python -m tools.differential.jax_golden   (needs TensorFlow 2.19 and jax 0.5)
"""

from __future__ import annotations

from typing import Any, Callable

import jax
import jax.numpy as jnp
import numpy as np
import tensorflow as tf
from jax import lax
from jax.experimental import jax2tf

from tools.differential.case import Case
from tools.differential.golden import GOLDEN_FOLDER
from tools.differential.suite import encode_case, write_suite

RANDOM = np.random.default_rng(0)
IMAGES = RANDOM.normal(size=(2, 6, 5, 4)).astype("float32")
ROWS = RANDOM.normal(size=(3, 8)).astype("float32")
FILTER = RANDOM.normal(size=(3, 2, 4, 2)).astype("float32")
IDS = np.array([[2, 0, 7], [9, -1, 3]], "int32")
LAYOUT = ("NHWC", "HWIO", "NHWC")


def pool(x: Any, combine: Callable[..., Any], initial: float) -> Any:
    return lax.reduce_window(x, initial, combine, (1, 3, 2, 1), (1, 2, 2, 1), "SAME")


def attention(x: Any) -> Any:
    return jax.nn.dot_product_attention(x, x * 0.5, x + 1, is_causal=True)


def recurrence(x: Any) -> Any:
    return lax.scan(lambda h, row: (jnp.tanh(h + row), h * 2), x[0], x)


def halving(x: Any) -> Any:
    return lax.while_loop(lambda s: jnp.abs(s[1]).max() > 0.1, lambda s: (s[0] + 1, s[1] / 2), (0, x))


def branches(x: Any) -> Any:
    index = (x[0, 0] > 0).astype("int32") + 1
    return lax.switch(index, [jnp.sin, lambda y: y + x, jnp.cos], x), lax.cond(x.sum() > 0, jnp.exp, jnp.negative, x)


# Those of the first group are exported with a symbolic batch.
BATCHED: dict[str, tuple[Callable[..., Any], Any]] = {
    "convolution": (
        lambda x: jax.nn.relu(lax.conv_general_dilated(x, FILTER, (2, 1), "SAME", None, None, LAYOUT) + 1),
        IMAGES,
    ),
    "depthwise": (
        lambda x: lax.conv_general_dilated(x, FILTER[:, :, :1].repeat(4, 3), (1, 1), "VALID", None, (2, 1), LAYOUT, 4),
        IMAGES,
    ),
    "transposed": (lambda x: lax.conv_transpose(x, FILTER, (2, 2), "SAME"), IMAGES),
    "pools": (lambda x: (pool(x, lax.max, -np.inf), pool(x, lax.add, 0.0), x.mean((1, 2))), IMAGES),
    "attention": (attention, IMAGES),
    "dense": (lambda x: jax.nn.log_softmax(jax.nn.gelu(x @ ROWS.T)), ROWS),
    "norm": (lambda x: jax.nn.standardize(x) * ROWS[0], ROWS),
    "shapes": (
        lambda x: jnp.pad(jnp.concatenate([x, x[:, ::-2]], 1).reshape(x.shape[0], 3, -1).swapaxes(1, 2), 1),
        ROWS,
    ),
    "embedding": (
        lambda ids: (jnp.take(ROWS.T, ids, 0), jnp.take(ROWS.T, ids, 0, mode="clip"), jax.nn.one_hot(ids, 4)),
        IDS,
    ),
    "positions": (lambda x: x + jnp.arange(x.shape[0])[:, None] / x.shape[0], ROWS),
    "extremes": (lambda x: (x.argmax(1), x.argmin(0), (x > 0).any(1), x.prod(1), *lax.top_k(x, 3)), ROWS),
}
FIXED: dict[str, tuple[Callable[..., Any], Any]] = {
    "activations": (
        lambda x: [f(x) for f in (jax.nn.silu, jax.nn.elu, jax.nn.softplus, lax.erf, jnp.sign, jnp.round, jnp.cbrt)],
        ROWS,
    ),
    "integers": (lambda i: (i // 3, i % 3, lax.div(i, 2), lax.rem(i, -4), i << 2, i >> 1, i ^ 5, ~i, i**2), IDS),
    "casts": (lambda x: ((x * 200).astype("int8"), x.astype("float16"), lax.bitcast_convert_type(x, "int32")), ROWS),
    "sorting": (lambda x: (jnp.sort(x), jnp.argsort(x, 0), jnp.cumsum(x, 1), lax.cummax(x, 0, True)), ROWS),
    "updates": (
        lambda i: (
            jnp.asarray(ROWS[0]).at[i].add(1),
            jnp.asarray(ROWS.T).at[i[0]].set(2),
            lax.dynamic_update_slice(ROWS, ROWS[:2, :2], i[0, :2]),
        ),
        IDS,
    ),
    "slices": (lambda i: (lax.dynamic_slice(ROWS, i[1, :2], (2, 3)), jnp.take_along_axis(ROWS[:2], i % 8, 1)), IDS),
    "resize": (lambda x: [jax.image.resize(x, (2, 3, 7, 4), method) for method in ("nearest", "bilinear")], IMAGES),
    "spectrum": (lambda x: (jnp.abs(jnp.fft.rfft(x)), jnp.fft.ifft(x).imag), ROWS),
    "random": (lambda x: x + jax.random.uniform(jax.random.key(1), x.shape), ROWS),
    "recurrence": (recurrence, ROWS),
    "halving": (halving, ROWS),
    "branches": (branches, ROWS),
}


def exported(function: Callable[..., Any], x: Any, is_batched: bool, is_native: bool) -> Case:
    shapes = ["b, ..."] if is_batched else None
    converted = jax2tf.convert(function, polymorphic_shapes=shapes, with_gradient=False, native_serialization=is_native)
    with tf.Graph().as_default() as graph:
        fed = tf.compat.v1.placeholder(x.dtype, [None if is_batched else len(x), *x.shape[1:]], "x")
        results = tf.nest.flatten(converted(fed))
    return Case(graph.as_graph_def(), {"x:0": x}, [result.name for result in results])


def main() -> None:
    # The modules would name this machine's paths.
    jax.config.update("jax_traceback_in_locations_limit", 0)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    entries = []
    for name, (function, x) in {**BATCHED, **FIXED}.items():
        expected = [np.asarray(y) for y in jax.tree.leaves(function(jnp.asarray(x)))]
        entries.append(
            encode_case(
                f"XlaCallModule/{name}", "XlaCallModule", exported(function, x, name in BATCHED, True), expected
            )
        )
        if name in BATCHED:
            entries.append(encode_case(f"XlaOps/{name}", "XlaOps", exported(function, x, True, False), expected))
    write_suite(GOLDEN_FOLDER / "jax.pb.gz", entries)


if __name__ == "__main__":
    main()
