"""Ops that work element by element."""

from __future__ import annotations

import numpy as np
import tensorflow as tf

from tools.differential.draws import FLOATS, Case, Difference, Draw, draws

ROUNDED_INTEGERS = Difference("Round", "Integers are returned as they are; TensorFlow's kernel turns them into zeros.")
TRUNCATED_COMPLEX = Difference(
    "Cast",
    "With Truncate, a cast from float64 to complex64 drops only the bits that float32 lacks; "
    "TensorFlow clears the whole mantissa.",
)
COMPLEX_POLE = Difference(
    "Log1p Xlog1py",
    "The logarithm of complex 1 + -1 is -inf with an angle of 0; TensorFlow's SIMD code gives a NaN angle.",
)
OVERFLOW_ON_THE_WAY = Difference(
    "SigmoidGrad SqrtGrad RsqrtGrad",
    "Near the limits of a type, a partial result may overflow on one side only: TensorFlow's SIMD and scalar code "
    "multiply in different orders, and it rounds each step of a 16-bit float.",
)

_POLE_AT_ZERO = ("Div", "RealDiv", "Xdivy", "Reciprocal", "Inv", "Rsqrt", "SqrtGrad", "Pow")


def _shapes(d: Draw, count: int = 2) -> list[list[int]]:
    return [d.shape((1, 3)) for _ in range(count)] if d.rarely() else d.broadcast_shapes(count)


def _same_shapes(d: Draw, count: int = 2) -> list[list[int]]:
    shape = d.shape()
    return [shape] * (count - 1) + [[*shape, 2] if d.rarely() else shape]


def _values(d: Draw, shape: list[int] | None, dtype: tf.DType) -> np.ndarray:
    """Complex infinities are left out: TensorFlow's SIMD and scalar code disagree on them."""
    x = d.tensor(shape, dtype, edge=not dtype.is_complex)
    d.known(COMPLEX_POLE, dtype.is_complex and d.op in COMPLEX_POLE.ops.split() and (x == -1).any())
    if d.op in OVERFLOW_ON_THE_WAY.ops.split():
        sizes = abs(x[np.isfinite(x) & (x != 0)])
        d.known(OVERFLOW_ON_THE_WAY, (sizes > 6e4).any() or (dtype == tf.float16 and (sizes < 2**-14).any()))
    return np.where(x == 0, x.dtype.type(3), x) if dtype.is_complex and d.op in _POLE_AT_ZERO else x


@draws(
    "Abs Neg Sign Square Sqrt Rsqrt Reciprocal Inv Floor Ceil Round Rint IsNan IsInf IsFinite Invert PopulationCount",
    "Exp Expm1 Log Log1p Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Conj",
    "Relu Relu6 Elu Selu Sigmoid Softplus Softsign",
    golden=6,
)
def unary(d: Draw) -> Case:
    dtype = d.dtype()
    if dtype == tf.variant:
        d.reject()
    d.known(ROUNDED_INTEGERS, d.op == "Round" and dtype.is_integer)
    return d.call(_values(d, None, dtype))


@draws("LogicalNot", golden=3)
def logical_not(d: Draw) -> Case:
    return d.call(d.tensor(None, tf.bool))


@draws("LogicalAnd LogicalOr", golden=6)
def logical(d: Draw) -> Case:
    return d.call(*(d.tensor(shape, tf.bool) for shape in _shapes(d)))


@draws("LeakyRelu LeakyReluGrad", golden=6)
def leaky_relu(d: Draw) -> Case:
    dtype = d.dtype()
    shapes = _same_shapes(d, len(d.op_def.input_arg))
    return d.call(*(_values(d, shape, dtype) for shape in shapes), alpha=d.pick(0.2, 0.0, 1.5, -0.5))


@draws("Add AddV2 Sub Mul Maximum Minimum", weight=3, golden=12)
@draws(
    "MulNoNan SquaredDifference Atan2 NextAfter Xlogy Xlog1py Less LessEqual Greater GreaterEqual",
    "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift",
)
def binary(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(*(_values(d, shape, dtype) for shape in _shapes(d)))


@draws("Div RealDiv DivNoNan Xdivy FloorDiv FloorMod Mod TruncateDiv TruncateMod")
def division(d: Draw) -> Case:
    dtype = d.dtype()
    a, b = (_values(d, shape, dtype) for shape in _shapes(d))
    if dtype.is_integer and not d.rarely():
        b = np.where(b == 0, b.dtype.type(3), b)
    return d.call(a, b)


@draws("Pow", golden=12)
def power(d: Draw) -> Case:
    dtype = d.dtype()
    base, exponent = _shapes(d)
    if d.flag(0.3):
        return d.call(_values(d, base, dtype), d.pick(2, 3))
    if dtype.is_integer:
        return d.call(_values(d, base, dtype), d.tensor(exponent, dtype, -1 if d.rarely() else 0, 40))
    return d.call(_values(d, base, dtype), _values(d, exponent, dtype))


@draws("Equal NotEqual", golden=12)
def equality(d: Draw) -> Case:
    dtype = d.dtype()
    shapes = [d.shape(), d.shape()] if d.flag(0.15) else _shapes(d)
    return d.call(*(d.tensor(shape, dtype, 0, 2, edge=True) for shape in shapes), **d.attrs("incompatible_shape_error"))


@draws("ApproximateEqual", golden=4)
def approximate_equality(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(*(_values(d, shape, dtype) for shape in _same_shapes(d)), tolerance=d.pick(1e-5, 0.5, 2.0))


@draws(
    "ReluGrad Relu6Grad EluGrad SeluGrad SoftplusGrad SoftsignGrad SigmoidGrad TanhGrad",
    "SqrtGrad RsqrtGrad ReciprocalGrad InvGrad",
    golden=5,
)
def gradient(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(*(_values(d, shape, dtype) for shape in _same_shapes(d)))


@draws("AddN AccumulateNV2")
def add_n(d: Draw) -> Case:
    dtype = d.dtype()
    if dtype == tf.variant:
        d.reject()
    shapes = _same_shapes(d, d.pick(2, 1, 3, 4, 9))
    return d.call([d.tensor(shape, dtype) for shape in shapes], **d.attrs(shape=shapes[0]))


@draws("BiasAdd BiasAddV1 BiasAddGrad")
def bias(d: Draw) -> Case:
    dtype, shape, attrs = d.dtype(), d.shape((1, 1) if d.rarely() else (2, 5)), d.attrs("data_format")
    if d.op == "BiasAddGrad":
        return d.call(d.tensor(shape, dtype, 0, 3), **attrs)
    channels = shape[1 if attrs.get("data_format") == "NCHW" and len(shape) > 1 else -1]
    return d.call(_values(d, shape, dtype), _values(d, [channels + d.rarely()], dtype), **attrs)


@draws("ClipByValue")
def clip(d: Draw) -> Case:
    dtype, shape = d.dtype(), d.shape()
    bounds = [d.tensor([7] if d.rarely() else d.pick([], shape), dtype) for _ in range(2)]
    return d.call(_values(d, shape, dtype), *bounds)


@draws("Select", golden=12)
def select(d: Draw) -> Case:
    dtype, (shape, other) = d.dtype(), _same_shapes(d)
    condition = d.shape() if d.rarely() else d.pick(shape, shape[:1], [])
    return d.call(d.tensor(condition, tf.bool), _values(d, shape, dtype), _values(d, other, dtype)).exact()


@draws("SelectV2", weight=2, golden=16)
def broadcasting_select(d: Draw) -> Case:
    dtype, (condition, a, b) = d.dtype(), _shapes(d, 3)
    return d.call(d.tensor(condition, tf.bool), _values(d, a, dtype), _values(d, b, dtype)).exact()


@draws("Cast", weight=5, golden=40)
def cast(d: Draw) -> Case:
    numeric = [each for each in map(tf.as_dtype, range(1, 24)) if each.is_numeric and not each.is_quantized]
    source, target = d.pick(*numeric, tf.bool), d.pick(*numeric, tf.bool)
    # C++ leaves undefined what a float outside an integer's range becomes.
    undefined = target.is_integer and not source.is_integer
    x = d.tensor(None, source, 0 if undefined and target.is_unsigned else -100, 100, edge=not undefined)
    truncate = d.flag(0.3)
    d.known(TRUNCATED_COMPLEX, truncate and target == tf.complex64 and source == tf.float64)
    return d.call(x, DstT=target, Truncate=truncate).exact()


@draws("Complex", golden=5)
def join_complex(d: Draw) -> Case:
    dtype = d.pick(tf.complex64, tf.complex128)
    return d.call(*(_values(d, shape, dtype.real_dtype) for shape in _shapes(d)), Tout=dtype).exact()


@draws("Real Imag Angle ComplexAbs", golden=4)
def complex_part(d: Draw) -> Case:
    dtype = d.dtype()
    return d.call(_values(d, None, dtype), Tout=dtype.real_dtype)


@draws("Lgamma Digamma BesselI0 BesselI1 BesselI0e BesselI1e BesselJ0", golden=5)
def special_function(d: Draw) -> Case:
    return d.call(d.tensor(None, d.dtype(), -3, 20, edge=True))


@draws("Erfinv Ndtri", golden=5)
def quantile(d: Draw) -> Case:
    return d.call(d.tensor(None, d.dtype(), -1.1, 1.1, edge=True))


@draws("Igamma Igammac Zeta Polygamma", golden=5)
def special_function_of_two(d: Draw) -> Case:
    dtype = d.dtype()
    a, x = (d.tensor(shape, dtype, d.pick(0.1, -1), 8) for shape in _shapes(d))
    return d.call(np.round(a) if d.op == "Polygamma" and not d.rarely() else a, x)


@draws("Betainc", golden=5)
def incomplete_beta(d: Draw) -> Case:
    dtype, shapes = d.dtype(among=FLOATS), _same_shapes(d, 3)
    return d.call(*(d.tensor(d.pick(shape, []), dtype, -0.2, high) for shape, high in zip(shapes, (8, 8, 1.1))))
