// The bodies of REST requests. All of these throw, naming what is wrong.
#pragma once

#include "serve/servable.h"

namespace tfmini::serve {

struct JsonPredict {
  const Signature* signature = nullptr;
  NamedTensors inputs;
  bool has_rows = false;  // It came as "instances".
};

// These overwrite the body.
JsonPredict DecodePredict(std::string& body, const Servable& model, Charge& charge);
pb::ExamplesRequest DecodeExamples(std::string& body, const Servable& model, Charge& charge);

}  // namespace tfmini::serve
