#pragma once

#include <rapidjson/document.h>

#include <string>

#include "serve/caller.h"

namespace tfmini::serve {

// Parses an object in place, so the document's strings point into the text. It takes NaN and Infinity, and bounds the
// nesting and the memory. Throws.
void ParseJson(std::string& text, Charge& charge, rapidjson::Document& document);

}  // namespace tfmini::serve
