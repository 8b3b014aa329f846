// The bodies of REST responses.
#pragma once

#include "serve/caller.h"
#include "serve/errors.h"
#include "tfmini/tensor.h"

namespace tfmini::serve {

// Throws for a type that JSON lacks, and for rows unless all outputs have the same number of them.
std::string EncodeOutputs(const NamedTensors& outputs, bool as_rows, Charge& charge);
std::string EncodeResults(const pb::ClassificationResult& result);
std::string EncodeResults(const pb::RegressionResult& result);
std::string EncodeError(const Status& status);
// With the fields' own names, and with those that are zero.
std::string EncodeMessage(const google::protobuf::Message& message);

}  // namespace tfmini::serve
