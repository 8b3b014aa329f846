// The whole embedding API. Custom ops have a header of their own, tfmini/custom_op.h.
//
//   tfmini::Model model = tfmini::Model::Load("frozen.pb");
//   tfmini::Session session(model);
//   tfmini::Tensor x = tfmini::Tensor::From<float>({1, 3}, {1, 2, 3});
//   std::vector<float> y = session.Run({{"x", x}}, {"y"})[0].ToVector<float>();
#pragma once

#include "tfmini/devices.h"
#include "tfmini/error.h"
#include "tfmini/io.h"
#include "tfmini/limits.h"
#include "tfmini/model.h"
#include "tfmini/pinned.h"
#include "tfmini/report.h"
#include "tfmini/session.h"
#include "tfmini/streams.h"
#include "tfmini/tensor.h"

namespace tfmini {

// Such as "0.1.0".
TFMINI_API const char* Version();

}  // namespace tfmini
