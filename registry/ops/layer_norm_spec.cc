#include "registry/ops/layer_norm_spec.h"

#include <algorithm>

#include "core/shapes.h"

namespace tfmini {

LayerNormSpec LayerNormSpec::Of(const AttrMap& attrs) {
  return {static_cast<int>(attrs.Int("axes")), attrs.Float("epsilon"), attrs.Bool("centered"), attrs.Bool("has_gain"),
          attrs.Bool("has_offset")};
}

void LayerNormSpec::WriteTo(AttrMap& attrs) const {
  attrs.Set("axes", Attr::Int(axes));
  attrs.Set("epsilon", Attr::Float(epsilon));
  attrs.Set("centered", Attr::Bool(centered));
  attrs.Set("has_gain", Attr::Bool(has_gain));
  attrs.Set("has_offset", Attr::Bool(has_offset));
}

std::optional<LayerNormDims> LayerNormSpec::Dims(const Shape& x, const Shape& gain, const Shape& offset) const {
  if (x.rank() < axes || x.num_elements() == 0) return std::nullopt;
  const int64_t length = DimProduct(x, x.rank() - axes, x.rank());
  const int64_t period = has_gain ? gain.num_elements() : has_offset ? offset.num_elements() : length;
  const auto fits = [&](const Shape& shape) {
    const int64_t* first = std::ranges::find_if(shape, [](int64_t dim) { return dim != 1; });
    return shape.rank() <= x.rank() && shape.end() - first <= axes && shape.num_elements() == period &&
           std::equal(first, shape.end(), x.end() - (shape.end() - first));
  };
  if ((has_gain && !fits(gain)) || (has_offset && !fits(offset))) return std::nullopt;
  return LayerNormDims{x.num_elements() / length, length, period};
}

}  // namespace tfmini
