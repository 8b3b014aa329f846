// The functions of one element. A row has the enumerator, the op, the types that it takes, and its formula for a float
// or double `x` of type T. `alpha` is the slope of LeakyRelu. The formulas for integers are in unary.cu.
#pragma once

// These can be part of a chain, and have a vectorised float32 kernel. Every unary op with kChains is here.
// clang-format off
#define TFMINI_CHAINED_FUNCTIONS(ROW) \
  ROW(kRelu, "Relu", kRealElements, Larger(x, T(0))) \
  ROW(kRelu6, "Relu6", kRealElements, Smaller(Larger(x, T(0)), T(6))) \
  ROW(kLeakyRelu, "LeakyRelu", kFloatElements, x > 0 ? x : x * alpha) \
  ROW(kSigmoid, "Sigmoid", kFloatElements, Sigmoid(x)) \
  ROW(kTanh, "Tanh", kFloatElements, tanh(x)) \
  ROW(kErf, "Erf", kFloatElements, erf(x)) \
  ROW(kExp, "Exp", kFloatElements, exp(x)) \
  ROW(kSqrt, "Sqrt", kFloatElements, sqrt(x)) \
  ROW(kRsqrt, "Rsqrt", kFloatElements, 1 / sqrt(x)) \
  ROW(kSquare, "Square", kRealElements, x * x) \
  ROW(kNeg, "Neg", kRealElements, -x) \
  ROW(kElu, "Elu", kFloatElements, x < 0 ? expm1(x) : x) \
  ROW(kSelu, "Selu", kFloatElements, x < 0 ? T(kSeluScaleTimesAlpha) * expm1(x) : T(kSeluScale) * x) \
  ROW(kSoftplus, "Softplus", kFloatElements, Larger(x, T(0)) + log1p(exp(-fabs(x)))) \
  ROW(kErfc, "Erfc", kFloatElements, erfc(x)) \
  ROW(kLog, "Log", kFloatElements, log(x)) \
  ROW(kLog1p, "Log1p", kFloatElements, log1p(x)) \
  ROW(kReciprocal, "Reciprocal", kFloatElements, 1 / x) \
  ROW(kFloor, "Floor", kFloatElements, floor(x)) \
  ROW(kGeluTanh, "_GeluTanh", {DType::kFloat32}, Activate(x, Activation::kGeluTanh, alpha)) \
  ROW(kGeluErf, "_GeluErf", {DType::kFloat32}, Activate(x, Activation::kGeluErf, alpha)) \
  ROW(kSwish, "_Swish", {DType::kFloat32}, Activate(x, Activation::kSwish, alpha)) \
  ROW(kHardSwish, "_HardSwish", {DType::kFloat32}, Activate(x, Activation::kHardSwish, alpha)) \
  ROW(kBesselJ0, "BesselJ0", kFloatElements, isinf(x) ? T(NAN) : j0(x)) \
  ROW(kAbs, "Abs", kRealElements, fabs(x))

#define TFMINI_OTHER_FUNCTIONS(ROW) \
  ROW(kSoftsign, "Softsign", kFloatElements, x / (fabs(x) + 1)) \
  ROW(kExpm1, "Expm1", kFloatElements, expm1(x)) \
  ROW(kSign, "Sign", kRealElements, isnan(x) ? x : T((x > 0) - (x < 0))) \
  ROW(kCeil, "Ceil", kFloatElements, ceil(x)) \
  ROW(kRound, "Round", kRealElements, rint(x)) \
  ROW(kRint, "Rint", kFloatElements, rint(x)) \
  ROW(kSin, "Sin", kFloatElements, sin(x)) \
  ROW(kCos, "Cos", kFloatElements, cos(x)) \
  ROW(kTan, "Tan", kFloatElements, tan(x)) \
  ROW(kAsin, "Asin", kFloatElements, asin(x)) \
  ROW(kAcos, "Acos", kFloatElements, acos(x)) \
  ROW(kAtan, "Atan", kFloatElements, atan(x)) \
  ROW(kSinh, "Sinh", kFloatElements, sinh(x)) \
  ROW(kCosh, "Cosh", kFloatElements, cosh(x)) \
  ROW(kAsinh, "Asinh", kFloatElements, asinh(x)) \
  ROW(kAcosh, "Acosh", kFloatElements, acosh(x)) \
  ROW(kAtanh, "Atanh", kFloatElements, atanh(x)) \
  ROW(kIsNan, "IsNan", kFloatElements, isnan(x) ? 1 : 0) \
  ROW(kIsInf, "IsInf", kFloatElements, isinf(x) ? 1 : 0) \
  ROW(kIsFinite, "IsFinite", kFloatElements, isfinite(x) ? 1 : 0) \
  ROW(kOnesLike, "OnesLike", kOrderedElements, 1)
// clang-format on
