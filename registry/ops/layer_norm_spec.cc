#include "registry/ops/layer_norm_spec.h"

#include <algorithm>

#include "core/shapes.h"

namespace tfmini {

std::string LayerNormSpec::ToString() const {
  return fmt::format("axes={} epsilon={}{}{}{}", axes, epsilon, centered ? " centered" : "", has_gain ? " gain" : "",
                     has_offset ? " offset" : "");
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
