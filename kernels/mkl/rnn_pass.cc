#include "kernels/mkl/rnn_pass.h"

#include <algorithm>

namespace tfmini::mkl {
namespace {

using Tag = dnnl::memory::format_tag;

// oneDNN's GRU has the update gate before the reset gate.
int64_t CudnnGate(const CudnnRnnLayout& layout, int64_t gate) {
  return layout.cell == RnnCell::kGru && gate < 2 ? 1 - gate : gate;
}

// [gates, units, width], with the padding feature as a last column if asked.
Tensor GateMatrix(const CudnnRnnLayout& layout, const Tensor& params, int64_t offset, int64_t width,
                  bool marks_padding) {
  if (layout.cell != RnnCell::kGru && !marks_padding)
    return ViewOf(params, {layout.gates, layout.units, width}, offset);
  constexpr float kPaddingWeights[] = {-1e30F, 1e30F, 0, 0};
  Tensor matrix = AllocateTensor(DType::kFloat32, {layout.gates, layout.units, width + (marks_padding ? 1 : 0)});
  float* to = matrix.data<float>();
  for (int64_t gate = 0; gate < layout.gates; ++gate) {
    const float* from = params.data<float>() + offset + CudnnGate(layout, gate) * layout.units * width;
    for (int64_t unit = 0; unit < layout.units; ++unit) {
      to = std::copy_n(from + unit * width, width, to);
      if (marks_padding) *to++ = kPaddingWeights[gate];
    }
  }
  return matrix;
}

// [units, state]. oneDNN 2.6 crashes when it packs a projection from cuDNN's order.
Tensor TransposedProjection(const CudnnRnnLayout& layout, const RnnPass& pass, const Tensor& params) {
  Tensor matrix = AllocateTensor(DType::kFloat32, {layout.units, layout.state});
  const float* from = params.data<float>() + pass.projection;
  float* to = matrix.data<float>();
  for (int64_t unit = 0; unit < layout.units; ++unit) {
    for (int64_t i = 0; i < layout.state; ++i) *to++ = from[i * layout.units + unit];
  }
  return matrix;
}

// A GRU keeps its candidate's recurrent bias apart, as a fourth, because the reset gate scales it.
int64_t BiasCount(const CudnnRnnLayout& layout) { return layout.cell == RnnCell::kGru ? 4 : layout.gates; }

Tensor JoinedBias(const CudnnRnnLayout& layout, const RnnPass& pass, const Tensor& params) {
  Tensor bias(DType::kFloat32, {BiasCount(layout), layout.units});
  float* to = bias.data<float>();
  for (int64_t gate = 0; gate < layout.gates; ++gate) {
    const float* from = params.data<float>() + CudnnGate(layout, gate) * layout.units;
    const int64_t recurrent_gate = layout.cell == RnnCell::kGru && gate == 2 ? 3 : gate;
    for (int64_t unit = 0; unit < layout.units; ++unit) {
      to[gate * layout.units + unit] += from[pass.input_bias + unit];
      to[recurrent_gate * layout.units + unit] += from[pass.recurrent_bias + unit];
    }
  }
  return bias;
}

Layout Tagged(const Dims& dims, Tag tag) { return {dims, dnnl::memory::data_type::f32, tag}; }

}  // namespace

RnnPassWeights::RnnPassWeights(const CudnnRnnGeometry& geometry, int64_t index, const Tensor& params) {
  const CudnnRnnLayout& layout = geometry.layout;
  const RnnPass pass = layout.Pass(index);
  matrices[kInput] = GateMatrix(layout, params, pass.input_weights, pass.input_width, MarksPadding(geometry));
  matrices[kRecurrent] = GateMatrix(layout, params, pass.recurrent_weights, layout.state, false);
  if (layout.projects()) matrices[kProjection] = TransposedProjection(layout, pass, params);
  bias = JoinedBias(layout, pass, params);
}

RnnPassPrimitive::RnnPassPrimitive(const CudnnRnnGeometry& geometry, int64_t index, int64_t batch,
                                   const RnnPassWeights* constant, const RnnPassPrimitive* similar, WeightStore& store)
    : is_lstm_(geometry.layout.cell == RnnCell::kLstm), matrices_(geometry.layout.projects() ? 3 : 2) {
  const CudnnRnnLayout& layout = geometry.layout;
  const int64_t features = layout.Pass(index).input_width + (MarksPadding(geometry) ? 1 : 0);
  const Layout x = Tagged({geometry.longest, batch, features}, Tag::tnc);
  const Layout y = Tagged({geometry.longest, batch, layout.state}, Tag::tnc);
  const Layout h = Tagged({1, 1, batch, layout.state}, Tag::ldnc);
  const Layout c = Tagged({1, 1, batch, layout.units}, Tag::ldnc);
  const Layout bias = Tagged({1, 1, BiasCount(layout), layout.units}, Tag::ldgo);
  const Layout plain[] = {Tagged({1, 1, features, layout.gates, layout.units}, Tag::ldgoi),
                          Tagged({1, 1, layout.state, layout.gates, layout.units}, Tag::ldgoi),
                          Tagged({1, 1, layout.units, layout.state}, Tag::ldio)};
  const auto any = [&](size_t i) { return i < matrices_ ? AnyLayout(DimsOf(plain[i])) : Layout(); };

  const dnnl::primitive_desc_base forward = [&]() -> dnnl::primitive_desc_base {
    constexpr auto kInference = dnnl::prop_kind::forward_inference;
    constexpr auto kForward = dnnl::rnn_direction::unidirectional_left2right;
    if (is_lstm_) {
      return Describe<dnnl::lstm_forward>(kInference, kForward, x, h, c, any(0), any(1), Layout(), any(2), bias, y, h,
                                          c);
    }
    if (layout.cell == RnnCell::kGru) {
      return Describe<dnnl::lbr_gru_forward>(kInference, kForward, x, h, any(0), any(1), bias, y, h);
    }
    return Describe<dnnl::vanilla_rnn_forward>(kInference, dnnl::algorithm::eltwise_tanh, kForward, x, h, any(0),
                                               any(1), bias, y, h);
  }();

  // In the order in which Run and BindWeights bind them.
  std::vector<Primitive::Argument> arguments = {
      {DNNL_ARG_SRC_LAYER, x}, {DNNL_ARG_SRC_ITER, h}, {DNNL_ARG_DST_LAYER, y}, {DNNL_ARG_DST_ITER, h}};
  if (is_lstm_) arguments.insert(arguments.end(), {{DNNL_ARG_SRC_ITER_C, c}, {DNNL_ARG_DST_ITER_C, c}});
  arguments.push_back({DNNL_ARG_BIAS, bias});
  constexpr int kRoles[] = {DNNL_ARG_WEIGHTS_LAYER, DNNL_ARG_WEIGHTS_ITER, DNNL_ARG_WEIGHTS_PROJECTION};
  for (size_t i = 0; i < matrices_; ++i) {
    layouts_[i] = forward.query_md(dnnl::query::exec_arg_md, kRoles[i]);
    arguments.push_back({kRoles[i], layouts_[i]});
    // Weights that vary come with a reorder, whose copies would share their arguments among the threads.
    weights_[i] = constant != nullptr && similar != nullptr && similar->layouts_[i] == layouts_[i]
                      ? similar->weights_[i]
                      : Weights(plain[i], layouts_[i], constant != nullptr ? &constant->matrices[i] : nullptr, store);
  }
  primitive_ = Primitive(forward, arguments);
}

RnnPassPrimitive::Packed RnnPassPrimitive::BindWeights(const RnnPassWeights& weights, Arena* arena) {
  const size_t bias_argument = is_lstm_ ? 6 : 4;
  primitive_.Bind(bias_argument, weights.bias.raw_data());
  Packed packed;
  for (size_t i = 0; i < matrices_; ++i) {
    primitive_.Bind(bias_argument + 1 + i, weights_[i].Get(weights.matrices[i], arena, packed[i]));
  }
  return packed;
}

void RnnPassPrimitive::Run(const Data& data, Arena* arena) {
  if (is_lstm_) return primitive_.Run(arena, {data.x, data.h, data.y, data.last_h, data.c, data.last_c});
  primitive_.Run(arena, {data.x, data.h, data.y, data.last_h});
}

}  // namespace tfmini::mkl
