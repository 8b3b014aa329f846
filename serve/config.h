// The files of settings. All of these throw, naming the file and the fault.
#pragma once

#include "serve/options.h"

namespace tfmini::serve {

void ReadText(const std::string& path, google::protobuf::Message& message);
pb::BatchingParameters ReadBatching(const std::string& path);

// The models of --model_config_file, or the one that the other options name.
pb::ModelServerConfig ReadModelConfig(const Options& options);

}  // namespace tfmini::serve
