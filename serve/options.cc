#include "serve/options.h"

#include <CLI/CLI.hpp>

#include "cli/limits.h"
#include "cli/precisions.h"
#include "serve/config.h"
#include "tfmini/tfmini.h"

namespace tfmini::serve {
namespace {

// TensorFlow Serving's flags that have no meaning here.
constexpr const char* kIgnoredValues[] = {"--num_load_threads",
                                          "--num_unload_threads",
                                          "--num_tflite_interpreters_per_pool",
                                          "--num_tflite_pools",
                                          "--per_process_gpu_memory_fraction",
                                          "--platform_config_file",
                                          "--rest_api_num_threads",
                                          "--tensorflow_session_config_file",
                                          "--thread_pool_factory_config_file"};
constexpr const char* kIgnoredSwitches[] = {"--allow_version_labels_for_unavailable_models",
                                            "--enable_grpc_healthcheck_service",
                                            "--enable_profiler",
                                            "--enable_signature_method_name_check",
                                            "--flush_filesystem_caches",
                                            "--prefer_tflite_model",
                                            "--remove_unused_fields_from_bundle_metagraph",
                                            "--skip_initialize_tpu",
                                            "--xla_cpu_compilation_enabled",
                                            "--xla_gpu_compilation_enabled"};

// What names a file, or only decides about other options.
struct Indirect {
  std::string batching_file, monitoring_file, ssl_file, precision, mixed_precision;
  std::vector<std::string> limits;
  bool batches = false;
  bool uses_alts = false;
  int parallelism = 0;
};

void AddModels(CLI::App& app, Options& options) {
  app.option_defaults()->group("Models");
  app.add_option("MODEL", options.model, "Any model that tfmini reads, or a folder of numbered versions");
  app.add_option("--model_name", options.model_name, "Its name in requests (default: MODEL's own, else default)");
  app.add_option("--model_base_path", options.model_base_path, "A folder of numbered versions");
  app.add_option("--model_config_file", options.model_config_file, "A ModelServerConfig, as text");
  app.add_option("--model_config_file_poll_wait_seconds", options.config_poll_seconds,
                 "How often to read it again (default: never)");
  app.add_option("--file_system_poll_wait_seconds", options.versions_poll_seconds,
                 "How often to look for versions (default: 1; 0 means never)");
  app.add_option("--max_num_load_retries", options.load_retries,
                 "For a broken version that does not change (default: 5; -1 means no end)");
  app.add_option("--load_retry_interval_micros", options.retry_micros, "Between those (default: a minute)")
      ->check(CLI::Range(int64_t{-1}, int64_t{1} << 50));
  app.add_option("--saved_model_tags", options.load.tags, "The MetaGraph's tags (default: serve)")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_flag("--enable_model_warmup", options.warms_up, "Run a version before it takes traffic (default: true)");
  app.add_option("--num_request_iterations_for_warmup", options.warmup_iterations,
                 "For each warm-up request (default: 1)");
  app.add_option("--plugin", options.load.plugins, "Custom ops, as a shared library or a CUDA source")
      ->allow_extra_args(false);
  app.add_option("--op-list", options.load.op_lists, "Further OpDefs")->allow_extra_args(false);
  app.add_option("--allow-read", options.load.allow_read, "Let graphs read this file or folder, besides their own")
      ->allow_extra_args(false);
}

void AddListening(CLI::App& app, Options& options, Indirect& indirect) {
  app.option_defaults()->group("Listening");
  app.add_option("--bind", options.bind, "The IP address (default: 127.0.0.1; 0.0.0.0 or :: takes other machines)");
  app.add_option("--port", options.grpc_port, "For gRPC (default: 8500; 0 means none)")->check(CLI::Range(0, 65535));
  app.add_option("--rest_api_port", options.rest_port, "For REST (default: 8501 with MODEL, else none)")
      ->check(CLI::Range(0, 65535));
  app.add_option("--grpc_socket_path", options.grpc_socket_path, "A Unix socket for gRPC");
  app.add_option("--grpc_channel_arguments", options.grpc_arguments, "NAME=VALUE,...")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--ssl_config_file", indirect.ssl_file, "An SSLConfig for gRPC, as text");
  app.add_option("--monitoring_config_file", indirect.monitoring_file, "A MonitoringConfig, as text");
  app.add_flag("--rest_api_enable_cors_support", options.allows_cors, "Let web pages of any origin call it");
  app.add_flag("--enable_serialization_as_tensor_content", options.uses_tensor_content,
               "Answer Predict in tensor_content");
  app.add_flag("--use_alts_credentials", indirect.uses_alts)->group("");
}

void AddRunning(CLI::App& app, Options& options, Indirect& indirect) {
  app.option_defaults()->group("Running");
  app.add_option("--device", options.session.device, "auto (the default), cpu, gpu or gpu:N");
  app.add_option("--precision", indirect.precision, "fp32 (the default), bf16, or on a GPU tf32 or fp16")
      ->check(CLI::IsMember(cli::PrecisionNames()));
  app.add_option("--mixed_precision", indirect.mixed_precision, "bfloat16 means --precision bf16")
      ->check(CLI::IsMember({"", "bfloat16"}));
  const CLI::Range threads(0, 1024);
  app.add_option("--tensorflow_intra_op_parallelism,--threads", options.session.threads,
                 "Threads for one run (default: one for each processor)")
      ->check(threads);
  app.add_option("--tensorflow_inter_op_parallelism,--sessions", options.sessions,
                 "Runs of one model side by side (default: the same)")
      ->check(threads);
  app.add_option("--tensorflow_session_parallelism", indirect.parallelism, "Both of those")->check(threads);
  app.add_flag("--enable_batching", indirect.batches, "Run requests together");
  app.add_option("--batching_parameters_file", indirect.batching_file, "BatchingParameters, as text");
  app.add_flag("--enable_per_model_batching_parameters", options.batches_per_model,
               "Read a version's assets.extra/batching_params.pbtxt");

  app.option_defaults()->group("Limits");
  const CLI::AsSizeValue bytes(/*kb_is_1000=*/false);
  app.add_option("--rest_api_timeout_in_ms", options.rest_timeout_ms, "For a REST request (default: 30000)")
      ->check(CLI::PositiveNumber);
  app.add_option("--max_request_bytes", options.max_request_bytes, "For one body or message (default: 256M)")
      ->transform(bytes)
      ->check(CLI::Range(uint64_t{1}, uint64_t{INT32_MAX}));
  app.add_option("--max_pending_bytes", options.max_pending_bytes, "For all requests in hand, decoded (default: 2G)")
      ->transform(bytes);
  app.add_option("--max_queued_requests", options.max_queued, "That wait for one version (default: 1024)")
      ->check(CLI::PositiveNumber);
  app.add_option("--grpc_max_threads", options.grpc_max_threads, "gRPC calls in hand (default: 2048)")
      ->check(CLI::Range(2, 1 << 20));
  app.add_option("--limit", indirect.limits,
                 "A limit of each version, as in memory_bytes=2G. The names are\n" + cli::LimitNames())
      ->allow_extra_args(false);
}

void Complete(const Indirect& indirect, Options& options) {
  if (indirect.uses_alts) Fail("--use_alts_credentials is not supported; use --ssl_config_file");
  if (options.model.empty() && options.model_base_path.empty() && options.model_config_file.empty()) {
    Fail("name a MODEL, --model_base_path or --model_config_file; see --help");
  }
  if (!options.model.empty() && !(options.model_base_path + options.model_config_file).empty()) {
    Fail("give MODEL or else --model_base_path or --model_config_file, not both");
  }
  if (options.grpc_port == 0 && options.rest_port == 0 && options.grpc_socket_path.empty())
    Fail("there is no port to listen on");
  if (options.grpc_port != 0 && options.grpc_port == options.rest_port) Fail("--port and --rest_api_port must differ");
  for (const std::string& limit : indirect.limits) cli::SetLimit(limit, options.load.limits);
  options.session.precision = cli::PrecisionNamed(
      indirect.precision.empty() && !indirect.mixed_precision.empty() ? "bf16" : indirect.precision);
  if (indirect.parallelism > 0) options.session.threads = options.sessions = indirect.parallelism;
  if (!indirect.batches && (!indirect.batching_file.empty() || options.batches_per_model))
    Fail("batching parameters need --enable_batching");
  if (indirect.batches)
    options.batching = indirect.batching_file.empty() ? pb::BatchingParameters() : ReadBatching(indirect.batching_file);
  if (!indirect.ssl_file.empty()) {
    ReadText(indirect.ssl_file, options.ssl.emplace());
    if (options.rest_port != 0) Log("notice: --ssl_config_file is for gRPC; REST stays plain HTTP");
  }
  if (!indirect.monitoring_file.empty()) {
    pb::MonitoringConfig monitoring;
    ReadText(indirect.monitoring_file, monitoring);
    const std::string& path = monitoring.prometheus_config().path();
    if (monitoring.prometheus_config().enable())
      options.metrics_path = path.empty() ? "/monitoring/prometheus/metrics" : path;
  }
}

}  // namespace

std::optional<Options> ParseOptions(int argc, const char* const* argv) {
  CLI::App app("Serves models to TensorFlow Serving's clients, over gRPC and REST.", "tfmini-serve");
  app.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  app.set_version_flag("--version", std::string("tfmini-serve ") + Version());
  Options options;
  Indirect indirect;
  AddModels(app, options);
  AddListening(app, options, indirect);
  AddRunning(app, options, indirect);
  for (const char* name :
       {"--saved_model_tags", "--plugin", "--op-list", "--allow-read", "--grpc_channel_arguments", "--limit"}) {
    app.get_option(name)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }
  std::vector<const CLI::Option*> ignored;
  for (const char* name : kIgnoredValues) ignored.push_back(app.add_option(name)->group(""));
  for (const char* name : kIgnoredSwitches) ignored.push_back(app.add_flag(name)->group(""));
  // In TensorFlow Serving "--flag=" sets nothing, where CLI11 would take the next argument for the value.
  std::vector<std::string> arguments;
  for (int i = argc - 1; i > 0; --i) {
    const std::string_view argument = argv[i];
    if (!argument.starts_with("--") || argument.find('=') + 1 != argument.size()) arguments.emplace_back(argument);
  }
  try {
    app.parse(arguments);
  } catch (const CLI::Success& success) {
    app.exit(success);
    return std::nullopt;
  }
  for (const CLI::Option* option : ignored) {
    if (option->count() > 0) Log(fmt::format("notice: --{} has no meaning in tfmini-serve", option->get_lnames()[0]));
  }
  if (!options.model.empty() && app.count("--rest_api_port") == 0) options.rest_port = 8501;
  Complete(indirect, options);
  return options;
}

}  // namespace tfmini::serve
