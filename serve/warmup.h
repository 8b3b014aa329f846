#pragma once

#include "serve/servable.h"

namespace tfmini::serve {

// Runs the version's tf_serving_warmup_requests, and throws if one fails. Without that file, it tries each signature
// on zeros, unless the model has state.
void WarmUp(Servable& model, const std::filesystem::path& folder, Shared& shared);

}  // namespace tfmini::serve
