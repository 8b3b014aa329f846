"""Builds a graph, and works out beside it how far each element may be off by the rule of docs/accuracy.md."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tools.differential.draws import Case, Graph, Output

EPSILON = float(np.finfo(np.float32).eps)
_PRODUCT_ERROR = 512 * EPSILON
_EXACT_LIMIT = 2**24


def finite(values: Any) -> np.ndarray:
    """NaNs and infinities must match exactly, so they add nothing to an error."""
    return np.nan_to_num(np.asarray(values, np.float64), nan=0, posinf=0, neginf=0)


def _run(op: str, *inputs: Any, **attrs: Any) -> np.ndarray:
    function = getattr(tf.raw_ops, op)
    names = ["a", "b"] if op == "MatMul" else ["input", "filter"]
    return function(**{name: np.asarray(x, np.float64) for name, x in zip(names, inputs)}, **attrs).numpy()


def _are_integers(values: np.ndarray) -> bool:
    return bool(np.all(finite(values) % 1 == 0))


@dataclass(frozen=True)
class Value:
    """A float32 tensor of the graph, its value in float64, and the error that each element may have."""

    graph: Graph
    output: Output
    value: np.ndarray
    error: np.ndarray

    @staticmethod
    def fed(graph: Graph, values: np.ndarray) -> Value:
        return Value(graph, graph.feed(values), values.astype(np.float64), np.zeros(values.shape))

    @property
    def size(self) -> np.ndarray:
        return np.abs(finite(self.value)) + self.error

    def product(self, op: str, weights: np.ndarray, **attrs: Any) -> Value:
        """A convolution or a matmul. It adds no error where integers give a sum that float32 holds."""
        terms = _run(op, self.size, np.abs(weights), **attrs)
        error = _PRODUCT_ERROR * terms
        if _are_integers(weights) and _are_integers(self.value) and not self.error.any():
            error[terms < _EXACT_LIMIT] = 0
        output = self.graph.op(op, self.output, self.graph.const(weights), **attrs)
        error += _run(op, self.error, np.abs(weights), **attrs)
        return Value(self.graph, output, _run(op, self.value, weights, **attrs), error)

    def times(self, scale: np.ndarray) -> Value:
        output = self.graph.Mul(self.output, self.graph.const(scale))
        return self._rounded(output, self.value * scale, self.error * np.abs(scale))

    def biased(self, bias: np.ndarray) -> Value:
        return self._rounded(self.graph.BiasAdd(self.output, self.graph.const(bias)), self.value + bias, self.error)

    def normalized(self, gain: np.ndarray, offset: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> Value:
        constants = map(self.graph.const, [gain, offset, mean, variance])
        output = self.graph.FusedBatchNormV3(self.output, *constants, epsilon=1e-3, is_training=False)[0]
        scale = gain / np.sqrt(variance.astype(np.float64) + 1e-3)
        terms = (self.size + np.abs(mean)) * np.abs(scale) + np.abs(offset)
        error = self.error * np.abs(scale) + 8 * EPSILON * terms
        return Value(self.graph, output, (self.value - mean) * scale + offset, error)

    def plus(self, other: Value) -> Value:
        """A residual may join a sum before its end, so it counts among the terms."""
        error = self.error + other.error + 32 * EPSILON * (self.size + other.size)
        return Value(self.graph, self.graph.AddV2(self.output, other.output), self.value + other.value, error)

    def clamped(self, op: str) -> Value:
        value = np.clip(self.value, 0, {"Relu": np.inf, "Relu6": 6}[op])
        return Value(self.graph, self.graph.op(op, self.output), value, self.error)

    def pooled(self, **attrs: Any) -> Value:
        value, error = (_run("MaxPool", values, **attrs) for values in (self.value, self.error))
        return Value(self.graph, self.graph.MaxPool(self.output, **attrs), value, error)

    def fetch(self) -> Case:
        return self.graph.fetch(self.output).allowing(self.error.astype(np.float32))

    def _rounded(self, output: Output, value: np.ndarray, error: np.ndarray) -> Value:
        """An exact operand gives the one result that IEEE 754 allows."""
        rounding = np.where(error > 0, 2 * EPSILON * np.abs(finite(value)), 0)
        return Value(self.graph, output, value.astype(np.float32).astype(np.float64), error + rounding)
