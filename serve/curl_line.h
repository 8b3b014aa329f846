#pragma once

#include "serve/servable.h"

namespace tfmini::serve {

// A shell command that the model answers: a small prediction, or where no input can be made up, its metadata.
std::string CurlLine(Shared& shared, Servable& model);

}  // namespace tfmini::serve
