"""Ops that the registry adapts: retired ones, old signatures, channels-first layouts and fused ops."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow as tf

from tools.differential.draws import FLOATS, Case, Difference, Draw, Graph, Output, array, draws

BROADCASTS = Difference(
    "BatchMatMul", "It runs as BatchMatMulV2, so batch sizes of 1 broadcast where TensorFlow refuses them."
)
REPEATS_FIRST_IMAGE = Difference(
    "FusedPadConv2D FusedResizeAndPadConv2D",
    "TensorFlow reuses the first image's rows for the rest of a batch; tfmini gives what the unfused ops give.",
)
REVERSES_NOTHING = Difference("Reverse", "It runs as ReverseV2, so it takes the empty tensors that TensorFlow refuses.")
ARRAY_STEPS = ("Write", "Scatter", "Split", "Read", "Gather", "Concat", "Size", "Close")
ACTIVATIONS = ("Relu", "Relu6", "Elu", "LeakyRelu")


def last_node(g: Graph, op: str) -> Any:
    return next(node for node in reversed(g.proto.node) if node.op == op)


def on_onednn(g: Graph, op: str) -> None:
    """TensorFlow finds oneDNN's kernels by a label, which Grappler adds along with the op."""
    last_node(g, op).attr["_kernel"].s = b"MklNameChangeOp"


def positive(d: Draw, shape: list[int], dtype: Any = "float32") -> np.ndarray:
    return d.tensor(shape, dtype, 0.5, 2)


@draws("Inv Snapshot StopGradient PreventGradient DebugGradientIdentity", golden=2)
def renamed_unary(d: Draw) -> Case:
    return d.call(d.tensor(dtype=d.dtype(among=FLOATS if d.op == "Inv" else None)))


@draws("InvGrad", golden=2)
def inv_grad(d: Draw) -> Case:
    shape, dtype = d.shape(), d.dtype(among=["float32", "float64"])
    return d.call(d.tensor(shape, dtype), d.tensor(shape, dtype))


@draws("Add", golden=4)
def add(d: Draw) -> Case:
    dtype = d.pick("string", "float32", "int32")
    return d.call(*(d.tensor(shape, dtype) for shape in d.broadcast_shapes()))


@draws("BiasAddV1", golden=3)
def bias_add(d: Draw) -> Case:
    shape, dtype = d.shape((2, 5)), d.dtype()
    return d.call(d.tensor(shape, dtype), d.tensor([shape[-1] + d.rarely()], dtype))


@draws("BatchMatMul", golden=4)
def batch_matmul(d: Draw) -> Case:
    batch, (m, k, n), attrs = d.shape((0, 2), high=5), d.shape(3), d.attrs("adj_x", "adj_y")
    other = d.broadcastable(batch) if d.rarely() else batch
    d.known(BROADCASTS, other != batch)
    x, y = ([k, m] if attrs["adj_x"] else [m, k]), ([n, k] if attrs["adj_y"] else [k, n])
    return d.call(d.tensor(batch + x), d.tensor(other + y), **attrs)


@draws("Concat", golden=4)
def concat(d: Draw) -> Case:
    shape, dtype = d.shape((1, 4)), d.dtype()
    axis = d.integer(0, len(shape) - 1)
    parts = [d.tensor(shape[:axis] + [d.dim(high=5)] + shape[axis + 1 :], dtype) for _ in range(d.integer(2, 4))]
    return d.call(axis, parts).exact()


@draws("Gather", golden=4)
def gather(d: Draw) -> Case:
    shape = d.shape((1, 3), low=1)
    indices = d.indices(d.shape((0, 2), high=5), shape[0], d.dtype("Tindices", among=["int32", "int64"]))
    return d.call(d.tensor(shape, d.dtype("Tparams")), indices, **d.attrs("validate_indices")).exact()


@draws("Pad", golden=4)
def pad(d: Draw) -> Case:
    shape = d.shape()
    return d.call(d.tensor(shape, d.dtype()), d.tensor([len(shape), 2], d.dtype("Tpaddings"), 0, 2)).exact()


@draws("Reverse", golden=5)
def reverse(d: Draw) -> Case:
    shape = d.shape((1, 4))
    d.known(REVERSES_NOTHING, 0 in shape)
    return d.call(d.tensor(shape, d.dtype()), d.tensor([len(shape) + d.rarely()], "bool")).exact()


@draws("TopK", golden=4)
def top_k(d: Draw) -> Case:
    shape = d.shape((1, 3), low=1)
    x, k = d.distinct(shape), d.integer(0, shape[-1])
    reference = d.graph()
    return d.call(x, k=k).answered_by(reference.fetch(reference.TopKV2(x, k))).exact()


@draws("SpaceToBatch BatchToSpace", golden=3)
def square_blocks(d: Draw) -> Case:
    size, (n, h, w, c) = d.integer(2, 3), d.shape(4, low=1, high=3)
    edges = [[1, size - 1] if d.flag() else [0, 0] for _ in range(2)]
    shape = [n, h * size, w * size, c] if d.op == "SpaceToBatch" else [n * size * size, h, w, c]
    return d.call(d.tensor(shape), edges, block_size=size).exact()


@draws("BatchNormWithGlobalNormalization", golden=5)
def global_batch_norm(d: Draw) -> Case:
    shape, dtype = d.shape(4, low=1), d.pick("float32", "float64")
    mean, beta, gamma = (d.tensor(shape[3:], dtype) for _ in range(3))
    attrs = d.attrs("scale_after_normalization", variance_epsilon=d.pick(1e-3, 0.25))
    return d.call(d.tensor(shape, dtype), mean, positive(d, shape[3:], dtype), beta, gamma, **attrs)


@draws("AdjustContrast", golden=3)
def adjust_contrast(d: Draw) -> Case:
    images = d.tensor(d.shape((3, 4), low=1), d.dtype(), 0, 20)
    return d.call(images, d.real(0, 2), d.real(0, 5), d.real(10, 20))


@draws("QuantizeAndDequantize", golden=4)
def quantize_and_dequantize(d: Draw) -> Case:
    attrs = d.attrs("signed_input", "range_given", num_bits=d.integer(2, 8), input_min=-2.0, input_max=d.real(1, 3))
    return d.call(d.tensor(d.shape(low=1)), **attrs)


@draws("BatchMatrixBandPart", golden=2)
def band_part(d: Draw) -> Case:
    return d.call(d.tensor(d.shape((2, 4), low=2)), d.integer(-1, 2), d.integer(-1, 2)).exact()


@draws("BatchMatrixDiag BatchMatrixDiagPart BatchMatrixInverse BatchMatrixDeterminant BatchCholesky", golden=2)
def square_matrices(d: Draw) -> Case:
    size = d.dim(1, 4)
    root = d.tensor(d.shape((0, 1), high=3) + [size, size], low=-1, high=1)
    return d.call(root @ root.swapaxes(-1, -2) + np.eye(size, dtype="float32"))


@draws("Conv3DBackpropInput Conv3DBackpropFilter", golden=2)
def conv3d_gradient(d: Draw) -> Case:
    shape = d.shape(5, low=1, high=3)
    weights = d.shape(3, low=1, high=2) + [shape[4], d.dim(1, 2)]
    tensors = d.tensor(shape), d.tensor(weights), d.tensor(shape[:4] + weights[4:])
    return d.call(*tensors, strides=[1] * 5, padding="SAME")


@draws("Sum Reshape Fill ConcatV2", golden=2)
def legacy_ranks(d: Draw) -> Case:
    x = d.tensor([2, 3, d.dim(1, 3)])

    def build(loose: bool) -> Case:
        g = d.graph()
        g.proto.versions.producer = 5
        if d.op == "Sum":
            return g.fetch(g.Sum(x, g.const([[0], [2]] if loose else [0, 2])))
        if d.op == "Reshape":
            return g.fetch(g.Reshape(x, g.const(x.size if loose else [x.size])))
        if d.op == "Fill":
            return g.fetch(g.Fill(g.const(3 if loose else [3]), g.const([2.5] if loose else 2.5, "float32")))
        return g.fetch(g.ConcatV2([x, x], g.const([1] if loose else 1)))

    return build(True).answered_by(build(False))


@draws("TensorArrayPack TensorArrayUnpack", golden=1)
@draws([f"TensorArray{step}{suffix}" for step in ARRAY_STEPS for suffix in ("", "V2")], golden=1)
@draws("TensorArray TensorArrayV2", golden=6)
def tensor_array(d: Draw) -> Case:
    g, suffix = d.graph(), "V2" * d.op.endswith("V2")
    count, element = d.integer(1, 3), d.shape((1, 2), low=1, high=3)
    handle = g.op(f"TensorArray{suffix}", count, dtype="float32", clear_after_read=False, dynamic_size=True)
    if d.flag():
        handle = g.op("Identity" if suffix else "RefIdentity", handle)

    def call(name: str, *inputs: Any, **attrs: Any) -> Any:
        return g.op(f"TensorArray{name}{suffix}", handle, *inputs, **attrs)

    values = d.tensor([count] + element)
    if "Split" in d.op:
        flow = call("Split", values.reshape([-1] + element[1:]), [element[0]] * count, 0.0)
    elif not suffix and "Scatter" not in d.op and ("Unpack" in d.op or d.flag()):
        flow = call("Unpack", values, 0.0)
    else:
        flow = call("Scatter", d.permutation(count), values, 0.0)
    flow = call("Write", count, d.tensor(element), flow)
    results = [call("Size", flow), call("Read", d.integer(0, count), flow, dtype="float32")]
    results += [call("Gather", [count, 0], flow, dtype="float32"), call("Concat", flow, dtype="float32")]
    results += [] if suffix else [call("Pack", flow, dtype="float32")]
    if "Close" in d.op:
        results.append(g.Identity(flow, after=[call("Close", after=tf.nest.flatten(results))]))
    return g.fetch(results).exact()


@draws("TensorArrayGrad TensorArrayGradV2", golden=2)
def tensor_array_gradient(d: Draw) -> Case:
    """TensorFlow 2.19 crashes on the V2 form, so the first answers for both."""
    count, element = d.integer(1, 3), d.shape((0, 2), low=1, high=3)
    values = [d.tensor([count] + element) for _ in range(3)]

    def build(suffix: str) -> Case:
        g, indices = d.graph(), list(range(count))
        forward = g.op(f"TensorArray{suffix}", count, dtype="float32")
        flow = g.op(f"TensorArrayScatter{suffix}", forward, indices, values[0], 0.0)
        gradient = g.op(f"TensorArrayGrad{suffix}", forward, flow, source="gradients")
        for addend in values[1:]:
            flow = g.op(f"TensorArrayScatter{suffix}", gradient, indices, addend, flow)
        return g.fetch(g.op(f"TensorArrayGather{suffix}", gradient, indices, flow, dtype="float32"))

    return build("V2" * d.op.endswith("V2")).answered_by(build(""))


@draws("MutableDenseHashTable", golden=3)
def first_dense_table(d: Draw) -> Case:
    """TensorFlow 2.19's kernel asks for an input that this form lacks."""
    count, key_type = d.integer(1, 5), d.pick("int64", "int32")
    keys, asked = (d.indices([size], 8, key_type) for size in (count, 6))
    values, attrs = d.tensor([count]), d.attrs(value_dtype="float32", initial_num_buckets=8)

    def build(suffix: str, *reserved: int) -> Case:
        g = d.graph()
        table = g.op(f"{d.op}{suffix}", *(array(key, key_type) for key in reserved), **attrs)
        g.op(f"LookupTableInsert{suffix}", table, keys, values)
        return g.fetch(g.op(f"LookupTableFind{suffix}", table, asked, -1.0), g.op(f"LookupTableSize{suffix}", table))

    return build("", -1).exact().answered_by(build("V2", -1, -2))


@draws("EmptyTensorList", golden=3)
def old_tensor_list(d: Draw) -> Case:
    element = d.shape((0, 2), low=1, high=3)
    items = [d.tensor(element) for _ in range(d.integer(2, 3))]

    def build(old: bool) -> Case:
        g, dtype = d.graph(), {"element_dtype": "float32"}
        handle = g.EmptyTensorList(g.const(array(element, "int32")), g.const(-1), **dtype)
        for item in items:
            handle = g.TensorListPushBack(handle, item)
        shorter, last = g.TensorListPopBack(handle, g.const(-1), **dtype)
        first = g.TensorListGetItem(handle, 0, g.const(-1), **dtype)
        stacked = g.TensorListStack(shorter, g.const(-1), **dtype)
        for op in ("EmptyTensorList", "TensorListPopBack", "TensorListGetItem", "TensorListStack") * old:
            last_node(g, op).input.pop()
        return g.fetch(last, first, stacked)

    return build(True).answered_by(build(False)).exact()


class Layout:
    """Describes a node in channels-last terms, and writes it in either layout."""

    def __init__(self, g: Graph, rank: int, channels_first: bool) -> None:
        self.g = g
        self.order = [0, rank - 1, *range(1, rank - 1)] if channels_first else list(range(rank))
        names = ("NCDHW", "NDHWC") if rank == 5 else ("NCHW", "NHWC")
        self.format = names[0] if channels_first else names[1]

    def image(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(values.transpose(self.order))

    def vector(self, values: list[Any]) -> list[Any]:
        return [values[axis] for axis in self.order]


def in_both_layouts(d: Draw, rank: int, build: Callable[[Layout], Any], gives_image: bool = True) -> Case:
    """The channels-first node, answered by the channels-last one. `build` must take no decisions."""
    first, last = Layout(d.graph(), rank, True), Layout(d.graph(), rank, False)
    answers = build(last)
    answers = list(answers) if isinstance(answers, tuple) else [answers]
    if gives_image:
        answers[0] = last.g.Transpose(answers[0], first.order)
    return first.g.fetch(build(first)).answered_by(last.g.fetch(answers))


def window(d: Draw, rank: int) -> list[int]:
    return [1, *d.integers(rank - 2, 1, 2), 1]


def same_size(shape: list[int], strides: list[int], channels: int) -> list[int]:
    return [-(-size // stride) for size, stride in zip(shape[:-1], strides)] + [channels]


@draws("Conv2D Conv3D DepthwiseConv2dNative", golden=4, golden_bytes=3000)
def channels_first_convolution(d: Draw) -> Case:
    rank = 5 if d.op == "Conv3D" else 4
    shape = [d.dim(1, 2), *d.integers(rank - 2, 3, 4), d.dim(1, 3)]
    x, weights = d.tensor(shape), d.tensor(d.integers(rank - 2, 1, 2) + [shape[-1], d.dim(1, 2)])
    strides, dilations, padding = window(d, rank), [1] * rank, d.attr("padding")
    if d.op == "DepthwiseConv2dNative":
        strides[2] = strides[1]
    elif d.op == "Conv2D" and d.flag():
        strides, dilations = dilations, strides
    pads = [[0, 0], d.integers(2, 0, 2), d.integers(2, 0, 2), [0, 0]]
    bias = d.tensor([weights.shape[-1] * (shape[-1] if d.op == "DepthwiseConv2dNative" else 1)])

    def build(at: Layout) -> Output:
        attrs: dict[str, Any] = {"explicit_paddings": sum(at.vector(pads), [])} if padding == "EXPLICIT" else {}
        attrs.update(strides=at.vector(strides), dilations=at.vector(dilations))
        y = at.g.op(d.op, at.image(x), weights, padding=padding, data_format=at.format, **attrs)
        return at.g.BiasAdd(y, bias, data_format="NCHW" if at.format[1] == "C" else "NHWC")

    return in_both_layouts(d, rank, build)


@draws("Conv2DBackpropInput Conv2DBackpropFilter Conv3DBackpropInputV2 Conv3DBackpropFilterV2", golden=3)
def channels_first_convolution_gradient(d: Draw) -> Case:
    rank = 5 if "3D" in d.op else 4
    shape, strides = d.shape(rank, low=1, high=3), window(d, rank)
    x, weights = d.tensor(shape), d.tensor(d.integers(rank - 2, 1, 2) + [shape[-1], d.dim(1, 2)])
    gradient = d.tensor(same_size(shape, strides, weights.shape[-1]))
    spatial_sizes_only = rank == 4 and d.flag(0.3)

    def build(at: Layout) -> Output:
        sizes = shape[1:3] if spatial_sizes_only else at.vector(shape)
        inputs = (sizes, weights) if "Input" in d.op else (at.image(x), list(weights.shape))
        attrs = {"strides": at.vector(strides), "padding": "SAME", "data_format": at.format}
        return at.g.op(d.op, *inputs, at.image(gradient), **attrs)

    return in_both_layouts(d, rank, build, gives_image="Input" in d.op)


@draws("AvgPool AvgPool3D MaxPool MaxPool3D MaxPoolV2 AvgPoolGrad MaxPoolGrad", golden=3)
def channels_first_pool(d: Draw) -> Case:
    rank = 5 if "3D" in d.op else 4
    shape, ksize, strides = d.shape(rank, low=1, high=4), window(d, rank), window(d, rank)
    x, gradient = d.distinct(shape), d.tensor(same_size(shape, strides, shape[-1]))

    def build(at: Layout) -> Output:
        attrs: dict[str, Any] = {"padding": "SAME", "data_format": at.format}
        if d.op == "MaxPoolV2":
            return at.g.MaxPoolV2(at.image(x), at.vector(ksize), at.vector(strides), **attrs)
        attrs.update(ksize=at.vector(ksize), strides=at.vector(strides))
        if d.op == "AvgPoolGrad":
            return at.g.AvgPoolGrad(at.vector(shape), at.image(gradient), **attrs)
        if d.op == "MaxPoolGrad":
            return at.g.MaxPoolGrad(at.image(x), at.g.MaxPool(at.image(x), **attrs), at.image(gradient), **attrs)
        return at.g.op(d.op, at.image(x), **attrs)

    return in_both_layouts(d, rank, build)


@draws("DepthToSpace SpaceToDepth", golden=3)
def channels_first_blocks(d: Draw) -> Case:
    n, h, w, c = d.shape(4, low=1, high=2)
    x = d.tensor([n, h, w, c * 4] if d.op == "DepthToSpace" else [n, h * 2, w * 2, c])
    return in_both_layouts(d, 4, lambda at: at.g.op(d.op, at.image(x), block_size=2, data_format=at.format)).exact()


@draws("BiasAdd BiasAddGrad", golden=5)
def channels_first_bias(d: Draw) -> Case:
    shape = d.shape((2, 5), low=1)
    bias = [d.tensor([shape[1] + d.rarely()])] if d.op == "BiasAdd" else []
    return d.call(d.tensor(shape), *bias, data_format="NCHW")


@draws("FusedBatchNorm FusedBatchNormV2 _FusedBatchNormEx", golden=4)
def batch_norm(d: Draw) -> Case:
    shape, training, activation = d.shape(4, low=2, high=3), d.flag(), d.pick("Identity", "Relu")
    x, sides = d.tensor(shape), [d.tensor(shape) for _ in range(d.integer(0, 1))]
    vectors = [d.tensor(shape[3:]), d.tensor(shape[3:]), d.tensor(shape[3:]), positive(d, shape[3:])]

    def build(at: Layout) -> tuple[Output, ...]:
        attrs: dict[str, Any] = {"is_training": training, "epsilon": 0.01, "data_format": at.format}
        if d.op != "_FusedBatchNormEx":
            outputs = at.g.op(d.op, at.image(x), *vectors, **attrs)
        elif at.format == "NCHW":
            side_inputs = [at.image(side) for side in sides]
            outputs = at.g.op(d.op, at.image(x), *vectors, side_inputs, activation_mode=activation, **attrs)
        else:
            y, *statistics = at.g.FusedBatchNormV3(x, *vectors, **attrs)
            outputs = (at.g.op(activation, at.g.AddN([y, *sides])), *statistics)
        return tuple(outputs[: 3 if training else 1])

    return in_both_layouts(d, 4, build)


def fused_tail(d: Draw, channels: int, batch_norm: bool, activations: tuple[str, ...]) -> tuple[list[Any], Any]:
    """The arguments and attrs of a fused op."""
    names, args = ["BiasAdd"], [d.tensor([channels])]
    if batch_norm and d.flag(0.4):
        names, args = ["FusedBatchNorm"], [d.tensor([channels]) for _ in range(3)] + [positive(d, [channels])]
    names += [d.pick(*activations)] if d.flag(0.8) else []
    return args, d.attrs(fused_ops=names, num_args=len(args), epsilon=0.01, leakyrelu_alpha=d.pick(0.2, 0.5))


@draws("_FusedConv2D _MklNativeFusedConv2D _MklNativeFusedDepthwiseConv2dNative", golden=8)
def fused_convolution(d: Draw) -> Case:
    g, shape, depthwise = d.graph(), d.shape(4, low=2, high=3), "Depthwise" in d.op
    weights = d.integers(2, 1, 2) + [shape[3], d.dim(1, 2)]
    more = ("_FusedHardSwish", "_MklSwish") if d.op == "_MklNativeFusedConv2D" else ()
    activations = ACTIVATIONS[:3] if depthwise else ACTIVATIONS + more
    args, attrs = fused_tail(d, weights[3] * (shape[3] if depthwise else 1), not depthwise, activations)
    inputs = [d.tensor(shape), d.tensor(weights), args] + [[]] * d.has("num_host_args")
    y = g.op(d.op, *inputs, strides=[1] * 4, padding=d.pick("SAME", "VALID"), **attrs)
    if "Mkl" in d.op:
        on_onednn(g, d.op)
    return g.fetch(y)


@draws("_FusedMatMul _MklNativeFusedMatMul", golden=10)
def fused_matmul(d: Draw) -> Case:
    g, (m, k, n), flipped = d.graph(), d.shape(3, low=1), d.flag()
    more = ("GeluExact", "GeluApproximate") if "Mkl" in d.op else ()
    args, attrs = fused_tail(d, n, False, ACTIVATIONS + ("Tanh", "Sigmoid") + more)
    y = g.op(d.op, d.tensor([m, k]), d.tensor([n, k] if flipped else [k, n]), args, transpose_b=flipped, **attrs)
    if "Mkl" in d.op:
        on_onednn(g, d.op)
    return g.fetch(y)


@draws("_MklSwish _MklFusedMish _MklLayerNorm _MklFusedInstanceNorm _MklFusedBatchMatMulV2", golden=3)
def onednn_composite(d: Draw) -> Case:
    g, shape = d.graph(), d.shape(3 if d.op == "_MklLayerNorm" else 4, low=2, high=3)
    x = d.distinct(shape)
    if d.op == "_MklLayerNorm":
        y = g.op(d.op, x, d.tensor(shape[-1:]), d.tensor(shape[-1:]), epsilon=0.01)
    elif d.op == "_MklFusedInstanceNorm":
        axes, channels = d.pick(([1, 2], shape[3]), ([2, 3], shape[1]))
        attrs = d.attrs(reduction_axes=axes, fused_ops=d.pick([], ["Relu"], ["LeakyRelu"]), epsilon=0.01)
        y = g.op(d.op, x, d.tensor([channels]), d.tensor([channels]), **attrs)
    elif d.op == "_MklFusedBatchMatMulV2":
        args = [d.tensor([]), d.tensor([shape[0], 1, shape[2], shape[2]])]
        y = g.op(d.op, x, d.tensor(shape), args, adj_y=True, fused_ops=["Mul", "Add"])
    else:
        y = g.op(d.op, x)
    return g.fetch(y)


@draws("FusedPadConv2D FusedResizeAndPadConv2D", golden=4)
def fused_pad(d: Draw) -> Case:
    shape = [1 + d.flag(0.1), *d.shape(3, low=2, high=3)]
    d.known(REPEATS_FIRST_IMAGE, shape[0] > 1)
    size = [d.integers(2, 2, 4)] if "Resize" in d.op else []
    paddings = [[0, 0], d.integers(2, 0, 1), d.integers(2, 0, 1), [0, 0]]
    weights = d.tensor(d.integers(2, 1, 2) + [shape[3], d.dim(1, 2)])
    attrs = d.attrs("mode", "padding", "resize_align_corners", strides=window(d, 4))
    g = d.graph()  # TensorFlow's shape function fails unless the sizes are constant.
    return g.fetch(g.op(d.op, g.const(d.tensor(shape)), *map(g.const, [*size, paddings]), g.feed(weights), **attrs))


@draws("_UnaryOpsComposition", golden=4)
def unary_chain(d: Draw) -> Case:
    names = [d.pick("Abs", "Neg", "Tanh", "Relu", "Sigmoid", "Square", "Sin") for _ in range(d.integer(1, 3))]
    return d.call(d.tensor(), op_names=names)


@draws("_TensorToHashBucketFast", golden=2)
def hash_numbers(d: Draw) -> Case:
    return d.call(d.tensor(dtype=d.pick("int32", "int64")), num_buckets=d.integer(1, 1000))
