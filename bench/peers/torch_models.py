"""The built-in models as one would write them for PyTorch, with the weights that `tfmini-bench --export` wrote.

The weights come in the order in which the builders in bench/models draw them.
"""

from __future__ import annotations

from functools import partial
from typing import Any, Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor

Weights = Iterator[Tensor]
Layer = Callable[..., Tensor]


def identity(x: Tensor) -> Tensor:
    return x


def pad_same(x: Tensor, size: int) -> Tensor:
    """TensorFlow's padding of an even side for a stride of 2, which is larger at the end."""
    return F.pad(x, ((size - 2) // 2, (size - 1) // 2) * 2)


def conv(weights: Weights, activate: Layer, stride: int = 1, same: bool = False, depthwise: bool = False) -> Layer:
    """With its batch norm folded in."""
    kernel, scale, offset, mean, variance = (next(weights) for _ in range(5))
    factor = scale * torch.rsqrt(variance + 1e-3)
    kernel = kernel.permute(2, 3, 0, 1) if depthwise else kernel.permute(3, 2, 0, 1)
    kernel = (kernel * factor[:, None, None, None]).contiguous(memory_format=torch.channels_last)
    bias, size, groups = offset - mean * factor, kernel.shape[2], len(kernel) if depthwise else 1
    if same and stride == 2:
        return lambda x: activate(F.conv2d(pad_same(x, size), kernel, bias, stride, 0, 1, groups))
    return lambda x: activate(F.conv2d(x, kernel, bias, stride, size // 2, 1, groups))


def dense(weights: Weights) -> Layer:
    kernel = next(weights)
    return partial(F.linear, weight=kernel.reshape(kernel.shape[-2:]).T.contiguous(), bias=next(weights))


def chain(*layers: Layer) -> Layer:
    def run(x: Tensor) -> Tensor:
        for layer in layers:
            x = layer(x)
        return x

    return run


def residual(branch: Layer, shortcut: Layer = identity) -> Layer:
    return lambda x: branch(x).add_(shortcut(x))


def classifier(weights: Weights, layers: list[Layer]) -> Layer:
    return chain(lambda x: x.permute(0, 3, 1, 2), *layers, lambda x: x.mean((2, 3)), dense(weights))


def resnet50(weights: Weights) -> Layer:
    relu = torch.relu_
    layers = [conv(weights, relu, 2), lambda x: F.max_pool2d(x, 3, 2, ceil_mode=True)]
    for units, first_stride in ((3, 1), (4, 2), (6, 2), (3, 2)):
        for unit in range(units):
            stride = first_stride if unit == 0 else 1
            branch = chain(conv(weights, relu), conv(weights, relu, stride), conv(weights, identity))
            layers += [residual(branch, conv(weights, identity, stride) if unit == 0 else identity), relu]
    return classifier(weights, layers)


def mobilenet_v2(weights: Weights) -> Layer:
    relu6 = partial(F.relu6, inplace=True)
    layers = [conv(weights, relu6, 2, same=True)]
    for stage, (units, first_stride) in enumerate(((1, 1), (2, 2), (3, 2), (4, 2), (3, 1), (3, 2), (1, 1))):
        for unit in range(units):
            expand = conv(weights, relu6) if stage > 0 else identity
            spatial = conv(weights, relu6, first_stride if unit == 0 else 1, same=True, depthwise=True)
            branch = chain(expand, spatial, conv(weights, identity))
            layers.append(branch if unit == 0 else residual(branch))
    return classifier(weights, [*layers, conv(weights, relu6)])


def layer_norm(weights: Weights) -> Layer:
    scale = next(weights)
    return partial(F.layer_norm, normalized_shape=scale.shape, weight=scale, bias=next(weights), eps=1e-12)


def bert_layer(weights: Weights) -> Layer:
    query, key, value, mix = (dense(weights) for _ in range(4))
    first_norm = layer_norm(weights)
    feed_forward = chain(dense(weights), partial(F.gelu, approximate="tanh"), dense(weights))
    second_norm = layer_norm(weights)

    def run(x: Tensor, mask: Tensor) -> Tensor:
        heads = (project(x).unflatten(2, (12, -1)).transpose(1, 2) for project in (query, key, value))
        x = first_norm(mix(F.scaled_dot_product_attention(*heads, mask).transpose(1, 2).flatten(2)) + x)
        return second_norm(feed_forward(x) + x)

    return run


def bert_base(weights: Weights) -> Layer:
    words, segments, positions = (next(weights) for _ in range(3))
    norm = layer_norm(weights)
    layers = [bert_layer(weights) for _ in range(12)]
    pool = dense(weights)

    def run(ids: Tensor, visible: Tensor, segment_ids: Tensor) -> Tensor:
        x = norm(F.embedding(ids, words) + F.embedding(segment_ids, segments) + positions)
        mask = (visible[:, None, None, :] - 1) * 10000.0
        for layer in layers:
            x = layer(x, mask)
        return torch.tanh(pool(x[:, 0]))

    return run


def lstm(values: list[Tensor]) -> Layer:
    """`values` hold each layer's input weights, recurrent weights and two biases, with the gates as i, f, c, o."""
    module: Any = torch.nn.LSTM(128, 256, 2, batch_first=True).to(values[0].device).eval()
    for parameter, value in zip(module.parameters(), values):
        parameter.copy_(value.reshape(parameter.shape))
    return lambda x: module(x)[0][:, -1]


def lstm_dynamic(weights: Weights) -> Layer:
    values = []
    for _ in range(2):
        kernel, bias = (next(weights).unflatten(-1, (4, 256))[..., [0, 2, 1, 3], :].flatten(-2) for _ in range(2))
        forget_bias = torch.zeros_like(bias)
        forget_bias[256:512] = 1
        values += [kernel[:-256].T, kernel[-256:].T, bias, forget_bias]
    return lstm(values)


def lstm_cudnn(weights: Weights) -> Layer:
    parts = next(weights).split([1024 * width for width in (128, 256, 256, 256, 1, 1, 1, 1)])
    return lstm([parts[i] for i in (0, 1, 4, 5, 2, 3, 6, 7)])


def tiny_mlp(weights: Weights) -> Layer:
    return chain(*(chain(dense(weights), torch.relu_) for _ in range(3)), dense(weights))


MODELS = {model.__name__: model for model in (resnet50, mobilenet_v2, bert_base, lstm_dynamic, lstm_cudnn, tiny_mlp)}
