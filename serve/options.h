#pragma once

#include <optional>

#include "serve/errors.h"
#include "tfmini/session.h"

namespace tfmini::serve {

struct Options {
  std::string model;  // Any file or folder that tfmini reads.
  std::string model_name;
  std::string model_base_path;
  std::string model_config_file;
  int config_poll_seconds = 0;
  int versions_poll_seconds = 1;
  int load_retries = 5;
  int64_t retry_micros = 60'000'000;
  bool warms_up = true;
  int warmup_iterations = 1;

  std::string bind = "127.0.0.1";
  int grpc_port = 8500;
  int rest_port = 0;  // 0 means none.
  std::string grpc_socket_path;
  std::vector<std::string> grpc_arguments;  // Each is NAME=VALUE.
  int grpc_max_threads = 2048;
  std::optional<pb::SSLConfig> ssl;
  bool uses_tensor_content = false;
  int rest_timeout_ms = 30'000;
  bool allows_cors = false;
  std::string metrics_path;  // Empty means none.

  uint64_t max_request_bytes = uint64_t{256} << 20;
  uint64_t max_pending_bytes = uint64_t{2} << 30;
  int64_t max_queued = 1024;
  int sessions = 0;  // 0 means one for each processor.
  std::optional<pb::BatchingParameters> batching;
  bool batches_per_model = false;
  LoadOptions load;
  SessionOptions session;
};

// No value after --help or --version, which it prints. Throws if the arguments or the files that they name are wrong.
std::optional<Options> ParseOptions(int argc, const char* const* argv);

}  // namespace tfmini::serve
