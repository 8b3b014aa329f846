#include "importers/xla/tensorflow_ops.h"

#include <algorithm>
#include <map>

#include "core/types.h"
#include "importers/xla/operations.h"
#include "tfmini_xla.pb.h"

namespace tfmini::xla {
namespace {

// A function on scalars, such as a reducer.
class ScalarFunction {
 public:
  explicit ScalarFunction(const FunctionDef& function) : function_(function) {
    for (const ArgDef& arg : function.signature.inputs)
      refs_.emplace(arg.name, Ref{Ref::kArgument, static_cast<int32_t>(refs_.size())});
  }

  Formula Read() && {
    Refs results;
    for (const ArgDef& output : function_.signature.outputs) {
      const auto result = function_.results.find(output.name);
      Require(result != function_.results.end(), "its function lacks a result");
      results.push_back(RefOf(result->second, 0));
    }
    return std::move(builder_).Finish(std::move(results));
  }

 private:
  Ref RefOf(const std::string& tensor, int depth) {
    constexpr int kDeepest = 256;
    const std::string name = tensor.substr(0, tensor.find(':'));
    if (const auto known = refs_.find(name); known != refs_.end()) return known->second;
    const auto node = std::ranges::find(function_.nodes, name, &NodeDef::name);
    if (node == function_.nodes.end() || !tensor.ends_with(":0") || depth > kDeepest || node->attrs.Has("f")) {
      Fail(ErrorCode::kUnsupported, "its function '{}' is no short element-wise formula", function_.signature.name);
    }
    Refs inputs;
    for (const std::string& input : node->inputs) {
      if (!input.starts_with('^')) inputs.push_back(RefOf(input, depth + 1));
    }
    if (node->op == "Identity") return refs_[name] = At(inputs, 0);
    return refs_[name] = builder_.Add(node->op == "Add"      ? "AddV2"
                                      : node->op == "Select" ? "SelectV2"
                                                             : node->op,
                                      inputs, node->attrs);
  }

  const FunctionDef& function_;
  Builder builder_;
  std::map<std::string, Ref> refs_;
};

template <class Repeated>
Axes AxesOf(const Repeated& axes) {
  return {axes.begin(), axes.end()};
}

class OpLowering {
 public:
  OpLowering(const AttrMap& attrs, const Values& inputs, const GraphDef& graph)
      : attrs_(attrs), inputs_(inputs), graph_(graph) {}

  using Method = Refs (OpLowering::*)();
  static const std::map<std::string_view, Method>& Methods() {
    static const std::map<std::string_view, Method> kMethods = {
        {"XlaConv", &OpLowering::Conv},
        {"XlaConvV2", &OpLowering::Conv},
        {"XlaDot", &OpLowering::Product},
        {"XlaDotV2", &OpLowering::Product},
        {"XlaGather", &OpLowering::GatherSlices},
        {"XlaKeyValueSort", &OpLowering::SortAscending},
        {"XlaPad", &OpLowering::PadEdges},
        {"XlaReduce", &OpLowering::ReduceAxes},
        {"XlaReducePrecision", &OpLowering::Round},
        {"XlaReduceWindow", &OpLowering::ReduceWindows},
        {"XlaScatter", &OpLowering::ScatterSlices},
        {"XlaSort", &OpLowering::SortAscending},
        {"XlaVariadicReduce", &OpLowering::ReduceAxes},
        {"XlaVariadicReduceV2", &OpLowering::ReduceAxes},
        {"XlaVariadicSort", &OpLowering::SortByFunction},
    };
    return kMethods;
  }

  Formula Lower(std::string_view op) && {
    Refs results = (this->*Methods().at(op))();
    return std::move(b_).Finish(std::move(results));
  }

 private:
  template <class Message>
  Message Dimensions() const {
    Message message;
    Require(message.ParseFromString(attrs_.String("dimension_numbers")), "its dimension_numbers cannot be read");
    return message;
  }

  IndexAxes Indexing() const {
    const auto numbers = Dimensions<pb::IndexDimensions>();
    return {AxesOf(numbers.window()), AxesOf(numbers.collapsed()),        AxesOf(numbers.indexed()),
            numbers.index_vector(),   AxesOf(numbers.operand_batching()), AxesOf(numbers.indices_batching())};
  }

  Formula Function(std::string_view attr) const {
    const auto function = graph_.functions.find(attrs_.Function(attr).name);
    Require(function != graph_.functions.end(), "the graph lacks its function");
    return ScalarFunction(function->second).Read();
  }

  static int64_t Known(const Size& size) {
    if (!size.number) Fail(ErrorCode::kUnsupported, "its strides, dilations and axes must be constants");
    return *size.number;
  }

  // Of the inputs with these numbers. An empty one stands for the defaults.
  Slides Window(size_t count, int padding, int strides, int base_dilations, int dilations) {
    const auto list = [&](int input, size_t length, int64_t usual) {
      return Contains(inputs_[input].shape, 0) ? Sizes(length, usual) : b_.ElementsOf(inputs_[input], length);
    };
    const Sizes pads = list(padding, 2 * count, 0);
    const Sizes lists[] = {list(base_dilations, count, 1), list(strides, count, 1), list(dilations, count, 1)};
    Slides slides;
    for (size_t i = 0; i < count; ++i)
      slides.push_back({pads[2 * i], pads[2 * i + 1], lists[0][i] - 1, Known(lists[1][i]), Known(lists[2][i])});
    return slides;
  }

  Value Factor(int input) {
    return Converted(b_, inputs_[input], attrs_.Type(attrs_.Has("T") ? "T" : "preferred_element_type"));
  }

  Refs Conv() {
    if (attrs_.Has("batch_group_count") && attrs_.Int("batch_group_count") != 1) {
      Fail(ErrorCode::kUnsupported, "a batch_group_count other than 1 is not supported");
    }
    const auto n = Dimensions<pb::ConvolutionDimensions>();
    const ConvolutionAxes axes = {
        Joined(Joined({n.input_batch()}, AxesOf(n.input_spatial())), {n.input_feature()}),
        Joined(AxesOf(n.kernel_spatial()), {n.kernel_input_feature(), n.kernel_output_feature()}),
        Joined(Joined({n.output_batch()}, AxesOf(n.output_spatial())), {n.output_feature()})};
    return {Convolution(b_, Factor(0), Factor(1), axes, Window(n.input_spatial_size(), 3, 2, 4, 5))};
  }

  Refs Product() {
    const auto n = Dimensions<pb::DotDimensions>();
    return {Dot(b_, Factor(0), {AxesOf(n.lhs_batch()), AxesOf(n.lhs_contracting())}, Factor(1),
                {AxesOf(n.rhs_batch()), AxesOf(n.rhs_contracting())})};
  }

  Refs GatherSlices() {
    return {Gather(b_, inputs_[0], inputs_[1], Indexing(), b_.ElementsOf(inputs_[2], inputs_[0].rank()))};
  }

  Refs ScatterSlices() {
    return {Scatter(b_, inputs_[0], inputs_[1], inputs_[2], Indexing(), Function("update_computation"))};
  }

  Refs PadEdges() {
    const size_t rank = inputs_[0].rank();
    const Sizes lists[] = {b_.ElementsOf(inputs_[2], rank), b_.ElementsOf(inputs_[3], rank),
                           b_.ElementsOf(inputs_[4], rank)};
    Slides slides;
    for (size_t i = 0; i < rank; ++i) slides.push_back({lists[0][i], lists[1][i], lists[2][i]});
    return {Pad(b_, inputs_[0], inputs_[1].ref, slides)};
  }

  Refs ReduceAxes() {
    const auto middle = inputs_.begin() + std::ssize(inputs_) / 2;
    return Reduce(b_, {inputs_.begin(), middle}, {middle, inputs_.end()}, attrs_.Ints("dimensions_to_reduce"),
                  Function("reducer"));
  }

  Refs ReduceWindows() {
    Slides slides = Window(inputs_[0].rank(), 6, 3, 4, 5);
    const Sizes sizes = b_.ElementsOf(inputs_[2], slides.size());
    for (size_t i = 0; i < slides.size(); ++i) slides[i].size = sizes[i];
    return {ReduceWindow(b_, inputs_[0], inputs_[1], slides, Function("computation"))};
  }

  Refs Round() { return {ReducePrecision(b_, inputs_[0], attrs_.Int("exponent_bits"), attrs_.Int("mantissa_bits"))}; }

  Refs SortAscending() {
    Builder test;
    const DType dtype = inputs_[0].dtype;
    Refs keys = {{Ref::kArgument, 0}, {Ref::kArgument, 1}};
    for (Ref& key : keys) key = IsFloat(dtype) ? TotalOrderKey(test, {key, dtype}) : key;
    const DType key_type = !IsFloat(dtype) ? dtype : dtype == DType::kFloat64 ? DType::kInt64 : DType::kInt32;
    const Ref is_less = test.Add("Less", keys, {{"T", Attr::Type(key_type)}});
    return Sort(b_, inputs_, -1, std::move(test).Finish({is_less}));
  }

  Refs SortByFunction() {
    return Sort(b_, {inputs_.begin(), inputs_.end() - 1}, Known(b_.ElementsOf(inputs_.back(), 1)[0]),
                Function("comparator"));
  }

  const AttrMap& attrs_;
  const Values& inputs_;
  const GraphDef& graph_;
  Builder b_;
};

}  // namespace

bool HasFormula(std::string_view op) { return OpLowering::Methods().contains(op); }

Formula FormulaOfOp(std::string_view op, const AttrMap& attrs, const Values& inputs, const GraphDef& graph) {
  return OpLowering(attrs, inputs, graph).Lower(op);
}

}  // namespace tfmini::xla
