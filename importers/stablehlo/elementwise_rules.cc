#include <bit>

#include "core/types.h"
#include "importers/stablehlo/site.h"

namespace tfmini::stablehlo {
namespace {

struct Row {
  std::string_view kind;
  const char* op;
  const char* for_integers = op;
  const char* for_bools = op;
};

constexpr Row kRows[] = {
    {"add", "AddV2", "AddV2", "LogicalOr"},
    {"and", "BitwiseAnd", "BitwiseAnd", "LogicalAnd"},
    {"atan2", "Atan2"},
    {"ceil", "Ceil"},
    {"cosine", "Cos"},
    {"divide", "RealDiv", "TruncateDiv"},
    {"exponential", "Exp"},
    {"exponential_minus_one", "Expm1"},
    {"floor", "Floor"},
    {"is_finite", "IsFinite"},
    {"log", "Log"},
    {"log_plus_one", "Log1p"},
    {"logistic", "Sigmoid"},
    {"minimum", "Minimum", "Minimum", "LogicalAnd"},
    {"multiply", "Mul", "Mul", "LogicalAnd"},
    {"not", "Invert", "Invert", "LogicalNot"},
    {"or", "BitwiseOr", "BitwiseOr", "LogicalOr"},
    {"power", "Pow"},
    {"round_nearest_even", "Rint"},
    {"rsqrt", "Rsqrt"},
    {"select", "SelectV2"},
    {"sign", "Sign"},
    {"sine", "Sin"},
    {"sqrt", "Sqrt"},
    {"subtract", "Sub"},
    {"tan", "Tan"},
    {"tanh", "Tanh"},
    {"xor", "BitwiseXor", "BitwiseXor", "NotEqual"},
    {"@mhlo.erf", "Erf"},
    {"@mhlo.tan", "Tan"},
};

Ref X(const Site& s, int index = 0) { return At(s.operands, index).ref; }
DType TypeOfX(const Site& s) { return At(s.operands, 0).dtype; }
Ref Like(Site& s, double value) { return s.b.Number(value, TypeOfX(s)); }

void Apply(Site& s, const Row& row) {
  Refs inputs;
  for (const Operand& x : s.operands) inputs.push_back(x.ref);
  s.GiveElementWise(s.b.Add(TypeOfX(s) == DType::kBool ? row.for_bools
                            : IsInteger(TypeOfX(s))    ? row.for_integers
                                                       : row.op,
                            inputs));
}

// An activation can be fused where a maximum cannot.
void Maximum(Site& s) {
  for (const int zero : {0, 1}) {
    if (IsFloat(TypeOfX(s)) && At(s.operands, zero).splat == 0 && !At(s.operands, 1 - zero).pending_shape) {
      return void(s.Give(s.b.Add("Relu", {X(s, 1 - zero)})));
    }
  }
  Apply(s, {"", "Maximum", "Maximum", "LogicalOr"});
}

void Compare(Site& s) {
  constexpr int64_t kTotalOrder = 2;
  const std::vector<std::string> tests = {"Equal", "NotEqual", "GreaterEqual", "Greater", "LessEqual", "Less"};
  DType dtype = TypeOfX(s);
  Refs keys = {X(s), X(s, 1)};
  if (dtype == DType::kBool || (IsFloat(dtype) && s.Int("compare_type") == kTotalOrder)) {
    for (Ref& key : keys) key = IsFloat(dtype) ? TotalOrderKey(s.b, {key, dtype}) : s.b.Cast(key, DType::kInt32);
    dtype = dtype == DType::kFloat64 ? DType::kInt64 : DType::kInt32;
  }
  s.GiveElementWise(s.b.Add(At(tests, s.Int("comparison_direction")), keys, {{"T", Attr::Type(dtype)}}));
}

void Convert(Site& s) {
  const xla::Value converted = Converted(s.b, At(s.operands, 0), s.Type().dtype);
  Operand& result = s.GiveElementWise(converted.ref);
  result.numbers = converted.numbers;
  result.splat = converted.splat;
}

Ref OfComplex(Site& s, const char* op) { return s.b.Add(op, {X(s)}, {{"Tout", Attr::Type(s.Type().dtype)}}); }

DType IntegerLike(DType dtype, bool is_signed) {
  constexpr DType kTypes[2][4] = {{DType::kUInt8, DType::kUInt16, DType::kUInt32, DType::kUInt64},
                                  {DType::kInt8, DType::kInt16, DType::kInt32, DType::kInt64}};
  Require(IsInteger(dtype), "it takes integers");
  return kTypes[is_signed ? 1 : 0][std::countr_zero(DTypeSize(dtype))];
}

// The count is unsigned, and one beyond the width shifts everything out.
void Shift(Site& s, const char* op, bool is_signed) {
  const DType plain = IntegerLike(TypeOfX(s), false);
  const DType dtype = IntegerLike(TypeOfX(s), is_signed);
  const Ref last = s.b.Number(8.0 * static_cast<double>(DTypeSize(dtype)) - 1, plain);
  const Ref count = s.b.Cast(X(s, 1), plain);
  Ref y = s.b.Add(op, {s.b.Cast(X(s), dtype), s.b.Cast(s.b.Add("Minimum", {count, last}), dtype)});
  if (!is_signed) y = s.b.Add("SelectV2", {s.b.Add("Greater", {count, last}), s.b.Number(0, dtype), y});
  s.GiveElementWise(s.b.Cast(y, TypeOfX(s)));
}

// TensorFlow's remainder has few types, so this goes by the quotient or by float64.
Ref Remainder(Site& s) {
  if (IsInteger(TypeOfX(s)))
    return s.b.Add("Sub", {X(s), s.b.Add("Mul", {s.b.Add("TruncateDiv", {X(s), X(s, 1)}), X(s, 1)})});
  return s.b.Cast(s.b.Add("TruncateMod", {s.b.Cast(X(s), DType::kFloat64), s.b.Cast(X(s, 1), DType::kFloat64)}),
                  TypeOfX(s));
}

Ref RoundAwayFromZero(Site& s) {
  const Ref size = s.b.Add("Abs", {X(s)});
  const Ref below = s.b.Add("Floor", {size});
  const Ref rises = s.b.Add("GreaterEqual", {s.b.Add("Sub", {size, below}), Like(s, 0.5)});
  return s.b.Add("Mul", {s.b.Add("Sign", {X(s)}), s.b.Add("AddV2", {below, s.b.Cast(rises, TypeOfX(s))})});
}

}  // namespace

void AddElementWiseRules(Rules& rules) {
  for (const Row& row : kRows) rules[row.kind] = [&row](Site& s) { Apply(s, row); };
  const auto add = [&rules](std::string_view kind, Ref (*formula)(Site&)) {
    rules[kind] = [formula](Site& s) { s.GiveElementWise(formula(s)); };
  };
  add("abs", [](Site& s) { return IsComplex(TypeOfX(s)) ? OfComplex(s, "ComplexAbs") : s.b.Add("Abs", {X(s)}); });
  add("cbrt", [](Site& s) {
    return s.b.Add("Mul", {s.b.Add("Sign", {X(s)}), s.b.Add("Pow", {s.b.Add("Abs", {X(s)}), Like(s, 1.0 / 3)})});
  });
  add("clamp", [](Site& s) { return s.b.Add("Minimum", {s.b.Add("Maximum", {X(s, 1), X(s)}), X(s, 2)}); });
  add("complex", [](Site& s) { return s.b.Add("Complex", {X(s), X(s, 1)}, {{"Tout", Attr::Type(s.Type().dtype)}}); });
  add("imag", [](Site& s) { return IsComplex(TypeOfX(s)) ? OfComplex(s, "Imag") : s.b.Add("ZerosLike", {X(s)}); });
  add("negate", [](Site& s) {
    return IsInteger(TypeOfX(s)) ? s.b.Add("Sub", {Like(s, 0), X(s)}) : s.b.Add("Neg", {X(s)});
  });
  add("popcnt", [](Site& s) { return s.b.Cast(s.b.Add("PopulationCount", {X(s)}), TypeOfX(s)); });
  add("real", [](Site& s) { return IsComplex(TypeOfX(s)) ? OfComplex(s, "Real") : X(s); });
  add("reduce_precision",
      [](Site& s) { return ReducePrecision(s.b, At(s.operands, 0), s.Int("exponent_bits"), s.Int("mantissa_bits")); });
  add("remainder", Remainder);
  add("round_nearest_afz", RoundAwayFromZero);
  rules["compare"] = Compare;
  rules["convert"] = Convert;
  rules["maximum"] = Maximum;
  rules["shift_left"] = [](Site& s) { Shift(s, "LeftShift", false); };
  rules["shift_right_arithmetic"] = [](Site& s) { Shift(s, "RightShift", true); };
  rules["shift_right_logical"] = [](Site& s) { Shift(s, "RightShift", false); };
}

}  // namespace tfmini::stablehlo
