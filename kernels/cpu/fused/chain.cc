// Runs a chain's steps over one block of elements after another, so that what lies between them stays in the cache.
#include <algorithm>
#include <array>

#include "core/threads.h"
#include "kernels/cpu/fused/register.h"
#include "kernels/cpu/math/elementwise.h"
#include "registry/ops/chain_spec.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

constexpr int64_t kBlock = 1024;
constexpr size_t kMostValues = kMostChainInputs + kMostChainOps;

struct Elements {
  const float* data;
  bool is_scalar;
};

struct Rows {
  void Run(Elements a, Elements b, float* y, int64_t count) const {
    if (unary != nullptr) return unary(a.data, y, count);
    (a.is_scalar ? binary.scalar_a : b.is_scalar ? binary.scalar_b : binary.vectors)(a.data, b.data, y, count);
  }

  UnaryRow unary = nullptr;  // Or else `binary`.
  BinaryRows binary;
  double cycles = 0.25;  // For each element.
};

// A unary op has the loop of its plain kernel.
Rows RowsOfOp(const NodeView& chain, const Op& op) {
  using enum SimdOperator;
  constexpr std::pair<OpId, SimdOperator> kOperators[] = {
      {op::kAddV2, kAdd},          {op::kSub, kSub},     {op::kMul, kMul},
      {op::kSquare, kMul},         {op::kRealDiv, kDiv}, {op::kDiv, kDiv},
      {op::kMinimum, kMin},        {op::kMaximum, kMax}, {op::kSquaredDifference, kSquaredDifference},
      {op::kLeakyRelu, kLeakyRelu}};
  for (const auto& [id, binary] : kOperators) {
    if (op == id) return {.binary = SimdRows(binary)};
  }
  const UnaryFunction function = Float32FunctionOf(chain.kernels, op);
  return {.unary = function.row, .cycles = 0.75 * function.cost};
}

// Writes `count` elements of the broadcast operand, from position `first` on.
void Expand(const float* operand, const Spread& spread, int64_t first, int64_t count, float* to) {
  const auto& [dims, strides] = spread;
  if (dims.rank() == 1) {
    strides[0] == 0 ? std::fill_n(to, count, *operand) : std::copy_n(operand + first, count, to);
    return;
  }
  const int64_t length = dims[0];
  int64_t column = first % length;
  for (int64_t row = first / length; count > 0;) {
    const float* from = operand;
    for (int64_t axis = 1, rest = row; rest != 0; rest /= dims[axis++]) from += rest % dims[axis] * strides[axis];
    for (int64_t left = dims[1] - row % dims[1]; left > 0 && count > 0; --left, ++row, from += strides[1]) {
      const int64_t run = std::min(length - column, count);
      to = strides[0] == 0 ? std::fill_n(to, run, *from) : std::copy_n(from + column, run, to);
      count -= run;
      column = 0;
    }
  }
}

class Chain : public Kernel {
 public:
  explicit Chain(const NodeView& node) : spec_(node), values_(spec_.inputs() + spec_.steps().size()) {
    for (const ChainSpec::Step& step : spec_.steps()) {
      rows_.push_back(RowsOfOp(node, step.op));
      cost_ += rows_.back().cycles;
    }
  }

  const char* Prepare(const KernelContext& context) override {
    bool same = planned_;
    for (int i = 0; same && i < spec_.inputs(); ++i) same = context.input(i).shape() == spec_.ShapeOf(i);
    if (!same) planned_ = spec_.Resolve(context) && Plan();
    return planned_ ? nullptr : "the shapes do not fit";
  }

  void Run(KernelContext& context) override {
    Tensor& y = spec_.AllocateResult(context);
    if (y.size() == 0) return;
    alignas(64) float few[4 * kBlock];
    const int64_t threads = y.size() > kBlock ? MaxThreads() : 1;
    const int64_t needed = shared_floats_ + threads * own_floats_;
    Tensor many = needed > std::ssize(few) ? context.Scratch(DType::kFloat32, {needed}) : Tensor();
    float* shared = many.has_value() ? many.data<float>() : few;

    Pointers data;
    for (int i = 0; i < spec_.inputs(); ++i) data[i] = context.input(i).data<float>();
    if (shared_floats_ > 0) ComputeShared(data, shared);
    float* own = shared + shared_floats_;
    float* result = y.data<float>();
    if (y.size() <= kBlock) return RunBlock(data, shared, own, 0, y.size(), result);
    ParallelFor(CeilDiv(y.size(), kBlock), cost_ * kBlock, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin * kBlock; first < end * kBlock; first += kBlock) {
        RunBlock(data, shared, own + ThreadIndex() * own_floats_, first, std::min(kBlock, y.size() - first), result);
      }
    });
  }

 private:
  using Pointers = std::array<const float*, kMostValues>;

  // How a block reads a value.
  enum class Access : uint8_t {
    kNone,      // Only smaller steps do.
    kWhole,     // It is as large as the result.
    kScalar,    //
    kPeriodic,  // From a copy that repeats it for a block and a period.
    kSpread,    // From a copy that is made for each block.
  };

  struct Value {
    int64_t size;
    Access access;
    Spread spread;
    int64_t home;  // Of a step that is smaller than the result, in the shared floats.
    int64_t copy;  // In the shared floats if it is periodic, else in a thread's own.
  };

  bool Plan() {
    constexpr int64_t kLine = 16;
    const Shape& result = spec_.result();
    const int64_t size = result.num_elements();
    if (size == 0) return true;
    block_ = RoundUp(std::min(size, kBlock), kLine);
    shared_floats_ = 0;
    own_floats_ = spec_.places() * block_;
    const auto reserve = [](int64_t& total, int64_t count) {
      return std::exchange(total, total + RoundUp(count, kLine));
    };
    const auto read = [&](int number) {
      if (number == ChainSpec::kConstant || values_[number].access != Access::kNone) return;
      Value& value = values_[number];
      value.access = Access::kScalar;
      if (value.size == 1) return;
      value.spread = Spread(spec_.ShapeOf(number), result);
      const bool periodic = size > kBlock && value.size <= kBlock && value.spread.strides == Shape{1, 0};
      value.access = periodic ? Access::kPeriodic : Access::kSpread;
      value.copy = periodic ? reserve(shared_floats_, block_ + value.size) : reserve(own_floats_, block_);
    };
    for (int number = 0; number < std::ssize(values_); ++number) {
      Value& value = values_[number];
      value.size = spec_.ShapeOf(number).num_elements();
      value.access = value.size == size ? Access::kWhole : Access::kNone;
      if (number < spec_.inputs()) continue;
      if (value.size == size) {
        read(StepOf(number).a.value);
        read(StepOf(number).b.value);
      } else {
        value.home = reserve(shared_floats_, value.size);
      }
    }
    return true;
  }

  const ChainSpec::Step& StepOf(int number) const { return spec_.steps()[number - spec_.inputs()]; }

  // Steps that are smaller than the result run once, and not for each element that they are broadcast to.
  void ComputeShared(Pointers& data, float* shared) const {
    for (int number = 0; number < std::ssize(values_); ++number) {
      const Value& value = values_[number];
      if (number >= spec_.inputs() && value.access != Access::kWhole) {
        data[number] = shared + value.home;
        ParallelFor(CeilDiv(value.size, kBlock), kBlock, [&](int64_t begin, int64_t end) {
          for (int64_t block = begin; block < end; ++block)
            RunSmallBlock(data, number, block * kBlock, shared + value.home);
        });
      }
      if (value.access == Access::kPeriodic) {
        Expand(data[number], value.spread, 0, std::min(block_ + value.size, values_.back().size), shared + value.copy);
      }
    }
  }

  void RunSmallBlock(const Pointers& data, int number, int64_t first, float* result) const {
    const int64_t size = values_[number].size;
    const int64_t count = std::min(kBlock, size - first);
    float copies[2][kBlock];
    const auto read = [&](const ChainSpec::Operand& operand, float* copy) -> Elements {
      if (operand.value == ChainSpec::kConstant) return {&operand.constant, true};
      if (values_[operand.value].size == size) return {data[operand.value] + first, false};
      Expand(data[operand.value], Spread(spec_.ShapeOf(operand.value), spec_.ShapeOf(number)), first, count, copy);
      return {copy, false};
    };
    const ChainSpec::Step& step = StepOf(number);
    rows_[number - spec_.inputs()].Run(read(step.a, copies[0]), read(step.b, copies[1]), result + first, count);
  }

  void RunBlock(const Pointers& data, const float* shared, float* own, int64_t first, int64_t count,
                float* result) const {
    std::array<Elements, kMostValues> at;
    const auto read = [&](const ChainSpec::Operand& operand) {
      return operand.value == ChainSpec::kConstant ? Elements{&operand.constant, true} : at[operand.value];
    };
    const auto last = static_cast<int>(values_.size() - 1);
    for (int number = 0; number <= last; ++number) {
      const Value& value = values_[number];
      if (value.access == Access::kScalar) {
        at[number] = {data[number], true};
      } else if (value.access == Access::kPeriodic) {
        at[number] = {shared + value.copy + first % value.size, false};
      } else if (value.access == Access::kSpread) {
        Expand(data[number], value.spread, first, count, own + value.copy);
        at[number] = {own + value.copy, false};
      } else if (value.access == Access::kWhole && number < spec_.inputs()) {
        at[number] = {data[number] + first, false};
      } else if (value.access == Access::kWhole) {
        const ChainSpec::Step& step = StepOf(number);
        float* y = number == last ? result + first : own + step.place * block_;
        rows_[number - spec_.inputs()].Run(read(step.a), read(step.b), y, count);
        at[number] = {y, false};
      }
    }
  }

  ChainSpec spec_;
  std::vector<Rows> rows_;  // By step.
  double cost_ = 0;         // In cycles for each element.

  // For the last shapes.
  bool planned_ = false;
  std::vector<Value> values_;
  int64_t block_ = 0;
  int64_t shared_floats_ = 0;
  int64_t own_floats_ = 0;
};

}  // namespace

void RegisterChainKernels(KernelTable& kernels) { kernels.Add<Chain>("_Chain", {.name = "chain"}); }

}  // namespace tfmini
