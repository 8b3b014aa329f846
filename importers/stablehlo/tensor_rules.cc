// Products, windows, reductions and indexing.
#include "importers/stablehlo/site.h"

namespace tfmini::stablehlo {
namespace {

using xla::Joined;

xla::Value Factor(Site& s, int index) { return Converted(s.b, s.In(index), s.Type().dtype); }

xla::Formula Body(const Site& s) { return s.FormulaOf(At(s.operation.regions, 0)); }

// An empty list stands for the defaults.
Sizes ListOf(const Site& s, std::string_view attribute, size_t length, int64_t usual) {
  const Axes numbers = s.Ints(attribute);
  Require(numbers.empty() || numbers.size() == length, "a list has another length than the window's rank");
  return numbers.empty() ? Sizes(length, usual) : Sizes(numbers.begin(), numbers.end());
}

xla::Slides WindowOf(const Sizes& pads, const Sizes& strides, const Sizes& base_dilations, const Sizes& dilations) {
  xla::Slides slides;
  for (size_t i = 0; i < strides.size(); ++i) {
    const std::optional<int64_t> stride = strides[i].number;
    const std::optional<int64_t> dilation = dilations[i].number;
    if (!stride || !dilation) Fail(ErrorCode::kUnsupported, "its strides and dilations must be constants");
    slides.push_back({pads[2 * i], pads[2 * i + 1], base_dilations[i] - 1, *stride, *dilation});
  }
  return slides;
}

void Convolution(Site& s) {
  if (s.Int("batch_group_count") != 1)
    Fail(ErrorCode::kUnsupported, "a batch_group_count other than 1 is not supported");
  const auto image_axes = [&](const std::string& side) {
    return Joined(Joined({s.Int(side + "_batch_dimension")}, s.Ints(side + "_spatial_dimensions")),
                  {s.Int(side + "_feature_dimension")});
  };
  const Axes taps = s.Ints("kernel_spatial_dimensions");
  const size_t rank = taps.size();
  const Sizes reversals = ListOf(s, "window_reversal", rank, 0);
  xla::Value filter = Factor(s, 1);
  for (size_t i = 0; i < rank; ++i) {
    if (reversals[i].number != 0) filter.ref = s.b.Add("ReverseV2", {filter.ref, s.b.Vector(Axes{taps[i]})});
  }
  const Sizes pads = s.count() > 2 ? s.b.ElementsOf(s.In(2), 2 * rank) : ListOf(s, "padding", 2 * rank, 0);
  s.Give(xla::Convolution(
      s.b, Factor(s, 0), filter,
      {image_axes("input"),
       Joined(taps, {s.Int("kernel_input_feature_dimension"), s.Int("kernel_output_feature_dimension")}),
       image_axes("output")},
      WindowOf(pads, ListOf(s, "window_strides", rank, 1), ListOf(s, "lhs_dilation", rank, 1),
               ListOf(s, "rhs_dilation", rank, 1))));
}

void Dot(Site& s) {
  s.Give(xla::Dot(s.b, Factor(s, 0), {s.Ints("lhs_batching_dimensions"), s.Ints("lhs_contracting_dimensions")},
                  Factor(s, 1), {s.Ints("rhs_batching_dimensions"), s.Ints("rhs_contracting_dimensions")}));
}

// The dynamic form has its lists as operands, and names its reducer.
void ReduceWindow(Site& s) {
  const bool is_dynamic = s.operation.regions.empty();
  if (s.operation.results.size() != 1) Fail(ErrorCode::kUnsupported, "windows over several operands are not supported");
  const size_t rank = At(s.operands, 0).rank();
  const auto list = [&](std::string_view attribute, int operand, size_t length, int64_t usual) {
    return is_dynamic ? s.b.ElementsOf(s.In(operand), length) : ListOf(s, attribute, length, usual);
  };
  xla::Slides slides = WindowOf(list("padding", 6, 2 * rank, 0), list("window_strides", 3, rank, 1),
                                list("base_dilations", 4, rank, 1), list("window_dilations", 5, rank, 1));
  const Sizes sizes = list("window_dimensions", 2, rank, 1);
  for (size_t axis = 0; axis < rank; ++axis) slides[axis].size = sizes[axis];
  const Region& reducer = is_dynamic
                              ? s.module.Function(s.module.Get(s.operation, "called_computations").Front().Text())
                              : s.operation.regions[0];
  s.Give(xla::ReduceWindow(s.b, s.In(0), s.In(1), slides, s.FormulaOf(reducer)));
}

void Reduce(Site& s) {
  s.Give(xla::Reduce(s.b, s.Ins(0, s.count() / 2), s.Ins(s.count() / 2, s.count()), s.Ints("dimensions"), Body(s)));
}

Axes IntsOrNone(const Site& s, std::string_view attribute) {
  const std::optional<Attribute> found = s.module.Find(s.operation, attribute);
  return found ? found->Ints() : Axes();
}

void Gather(Site& s) {
  const size_t rank = At(s.operands, 0).rank();
  s.Give(xla::Gather(
      s.b, s.In(0), s.In(1),
      {s.Ints("offset_dims"), s.Ints("collapsed_slice_dims"), s.Ints("start_index_map"), s.Int("index_vector_dim"),
       IntsOrNone(s, "operand_batching_dims"), IntsOrNone(s, "start_indices_batching_dims")},
      s.count() > 2 ? s.b.ElementsOf(s.In(2), rank) : ListOf(s, "slice_sizes", rank, 1)));
}

void Scatter(Site& s) {
  if (s.count() != 3) Fail(ErrorCode::kUnsupported, "a scatter into several operands is not supported");
  s.Give(xla::Scatter(
      s.b, s.In(0), s.In(1), s.In(2),
      {s.Ints("update_window_dims"), s.Ints("inserted_window_dims"), s.Ints("scatter_dims_to_operand_dims"),
       s.Int("index_vector_dim"), IntsOrNone(s, "input_batching_dims"), IntsOrNone(s, "scatter_indices_batching_dims")},
      Body(s)));
}

void TopK(Site& s) {
  const xla::Size k =
      s.count() > 1 ? s.b.ElementsOf(s.In(1), 1)[0] : xla::Size(At(s.Type().shape, std::ssize(s.Type().shape) - 1));
  const Ref values = s.b.Add("TopKV2", {s.In(0).ref, s.b.Scalar(k)});
  s.Give({values, {values.step, 1}});
}

void Fourier(Site& s) {
  const std::vector<std::string> kinds = {"FFT", "IFFT", "RFFT", "IRFFT"};
  const std::vector<std::string> ranks = {"", "2D", "3D"};
  const Axes lengths = s.Ints("fft_length");
  const std::string& kind = At(kinds, s.Int("fft_type"));
  Refs inputs = {s.In(0).ref};
  if (kind.ends_with("RFFT")) inputs.push_back(s.b.Vector(lengths));
  s.Give(s.b.Add(kind + At(ranks, std::ssize(lengths) - 1), inputs,
                 {{kind == "IRFFT" ? "Treal" : "Tcomplex", Attr::Type(s.Type().dtype)}}));
}

// That the inputs' sizes fit the symbols that they were exported with.
void AssertShapes(Site& s) {
  const std::string_view message = s.module.Get(s.operation, "error_message").Text();
  Refs inputs = {s.In(0).ref, s.b.Const(Tensor::Scalar(std::string(message)))};
  for (const xla::Value& number : s.Ins(1, s.count())) inputs.push_back(number.ref);
  s.b.Add("Assert", inputs);
}

}  // namespace

void AddTensorRules(Rules& rules) {
  rules["convolution"] = rules["dynamic_conv"] = Convolution;
  rules["dot_general"] = Dot;
  rules["fft"] = Fourier;
  rules["gather"] = rules["dynamic_gather"] = Gather;
  rules["reduce"] = Reduce;
  rules["reduce_window"] = rules["@stablehlo.dynamic_reduce_window"] = ReduceWindow;
  rules["scatter"] = Scatter;
  rules["sort"] = [](Site& s) { s.Give(xla::Sort(s.b, s.Ins(0, s.count()), s.Int("dimension"), Body(s))); };
  rules["@mhlo.topk"] = rules["@stablehlo.dynamic_top_k"] = TopK;
  rules["@shape_assertion"] = AssertShapes;
}

}  // namespace tfmini::stablehlo
