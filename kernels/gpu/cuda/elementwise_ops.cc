#include "kernels/gpu/cuda/elementwise_ops.h"

#include "kernels/gpu/cuda/planned_kernel.h"

namespace tfmini::gpu {
namespace {

template <class Op>
void Add(std::vector<NamedOp<Op>>& ops, TypeSet types, std::initializer_list<std::pair<const char*, Op>> named) {
  for (const auto& [name, op] : named) ops.push_back({OpId(name), op, types});
}

std::vector<NamedOp<UnaryOp>> ListUnaryOps() {
  using enum UnaryOp;
#define TFMINI_NAMED_OP(name, op, types, formula) {OpId(op), name, types},
  return {{OpId("Invert"), kInvert, kIntElements},
          {OpId("LogicalNot"), kLogicalNot, {DType::kBool}},
          TFMINI_CHAINED_FUNCTIONS(TFMINI_NAMED_OP) TFMINI_OTHER_FUNCTIONS(TFMINI_NAMED_OP)};
#undef TFMINI_NAMED_OP
}

std::vector<NamedOp<BinaryOp>> ListBinaryOps() {
  using enum BinaryOp;
  std::vector<NamedOp<BinaryOp>> ops;
  // clang-format off
  Add(ops, kRealElements, {
      {"AddV2", kAdd}, {"Sub", kSub}, {"Mul", kMul}, {"Minimum", kMinimum}, {"Maximum", kMaximum},
      {"SquaredDifference", kSquaredDifference}, {"Div", kDiv}, {"RealDiv", kDiv}, {"FloorMod", kFloorMod},
      {"Mod", kTruncateMod}, {"TruncateMod", kTruncateMod}, {"Pow", kPow}, {"Less", kLess}, {"LessEqual", kLessEqual},
      {"Greater", kGreater}, {"GreaterEqual", kGreaterEqual}});
  Add(ops, kFloatElements, {
      {"DivNoNan", kDivNoNan}, {"MulNoNan", kMulNoNan}, {"Xdivy", kXdivy}, {"Xlogy", kXlogy}, {"Xlog1py", kXlog1py},
      {"Atan2", kAtan2}});
  // clang-format on
  // TensorFlow rounds the quotient of 16-bit floats before it takes the whole part, which is left to the CPU.
  Add(ops, kIntElements | kFloatTypes, {{"FloorDiv", kFloorDiv}, {"TruncateDiv", kTruncateDiv}});
  Add(ops, kOrderedElements, {{"Equal", kEqual}, {"NotEqual", kNotEqual}});
  Add(ops, kIntElements, {{"BitwiseAnd", kAnd}, {"BitwiseOr", kOr}, {"BitwiseXor", kXor}});
  Add(ops, {DType::kBool}, {{"LogicalAnd", kAnd}, {"LogicalOr", kOr}});
  return ops;
}

}  // namespace

const std::vector<NamedOp<UnaryOp>>& UnaryOps() {
  static const auto ops = ListUnaryOps();
  return ops;
}

const std::vector<NamedOp<BinaryOp>>& BinaryOps() {
  static const auto ops = ListBinaryOps();
  return ops;
}

}  // namespace tfmini::gpu
