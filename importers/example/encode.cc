#include "core/boundary.h"
#include "core/types.h"
#include "importers/tensor_proto.h"
#include "tfmini/io.h"
#include "tfmini_example.pb.h"

namespace tfmini {
namespace {

template <class T, class List>
void Fill(const Tensor& values, List& list) {
  for (const T& value : values.ToHost().As(kDTypeOf<T>).template ToVector<T>()) list.add_value(value);
}

}  // namespace

std::string EncodeExample(const NamedTensors& features) try {
  pb::Example example;
  for (const auto& [key, values] : features) {
    pb::Example::Features::Entry& entry = *example.mutable_features()->add_feature();
    entry.set_key(key);
    pb::Feature& feature = *entry.mutable_value();
    if (values.dtype() == DType::kString) {
      Fill<std::string>(values, *feature.mutable_bytes_list());
    } else if (IsFloat(values.dtype())) {
      Fill<float>(values, *feature.mutable_float_list());
    } else {
      Fill<int64_t>(values, *feature.mutable_int64_list());
    }
  }
  return Serialize(example, "the example");
} catch (...) {
  RethrowAsError("encoding the example");
}

}  // namespace tfmini
