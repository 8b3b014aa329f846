#include <sys/resource.h>

#include <csignal>
#include <cstdio>

#include "serve/config.h"
#include "serve/curl_line.h"
#include "serve/grpc_server.h"
#include "serve/http_server.h"

namespace tfmini::serve {
namespace {

// As long as Kubernetes waits by default, less a margin.
constexpr std::chrono::seconds kDrainTime(25);

// True once in each period, and never if that is not positive.
class Timer {
 public:
  explicit Timer(int seconds) : period_(seconds) {}
  bool IsDue() {
    if (period_.count() <= 0 || Clock::now() < last_ + period_) return false;
    last_ = Clock::now();
    return true;
  }

 private:
  std::chrono::seconds period_;
  Clock::time_point last_ = Clock::now();
};

void Poll(const Options& options, pb::ModelServerConfig config, Models& models, std::optional<GrpcServer>& grpc,
          const std::stop_token& stop) {
  Timer config_timer(options.config_poll_seconds);
  Timer versions_timer(options.versions_poll_seconds);
  std::string complaint;
  for (; !stop.stop_requested(); std::this_thread::sleep_for(5 * kWatchInterval)) {
    try {
      const bool rereads = config_timer.IsDue();
      if (rereads) {
        config = ReadModelConfig(options);
        complaint.clear();
      }
      if (versions_timer.IsDue() || rereads) models.Update(config);
      models.Sweep();
      if (grpc && !stop.stop_requested()) grpc->SetHealth(models.AreReady());
    } catch (const std::exception& error) {
      if (std::exchange(complaint, error.what()) != error.what())
        Log(fmt::format("the models stay as they are: {}", complaint));
    }
  }
}

void Announce(Shared& shared, const Models& models, const pb::ModelServerConfig& config) {
  const Options& options = shared.options;
  if (options.grpc_port != 0) fmt::print("gRPC on {}\n", Address(options.bind, options.grpc_port));
  if (options.rest_port != 0) fmt::print("REST on {}\n", Address(options.bind, options.rest_port));
  if (options.bind == Options().bind)
    fmt::print("Only this machine can connect; in a container, add --bind 0.0.0.0.\n");
  if (options.rest_port != 0 && !options.model.empty()) {
    pb::ModelSpec spec;
    spec.set_name(config.model_config_list().config(0).name());
    fmt::print("Try:\n  {}\n", CurlLine(shared, *models.Find(spec)));
  }
  std::fflush(stdout);
}

// Returns once a signal has come and the requests in hand are answered.
void Serve(Shared& shared, Cancellation& loading, const std::stop_token& stop) {
  const Options& options = shared.options;
  const pb::ModelServerConfig config = ReadModelConfig(options);
  for (const pb::ModelConfig& model : config.model_config_list().config()) {
    if (model.has_logging_config())
      Log(fmt::format("notice: the logging_config of '{}' has no meaning in tfmini-serve", model.name()));
  }
  Models models(shared);
  const std::stop_callback cancel_loading(stop, [&] { loading.Cancel(); });
  models.Update(config);
  if (stop.stop_requested()) return;
  if (!options.model.empty() && !models.AreReady()) Fail("there is nothing to serve");

  std::optional<HttpServer> http;
  std::optional<GrpcServer> grpc;
  if (options.rest_port != 0) http.emplace(shared, models);
  if (options.grpc_port != 0 || !options.grpc_socket_path.empty())
    grpc.emplace(shared, models).SetHealth(models.AreReady());
  Announce(shared, models, config);

  const std::jthread poller([&] { Poll(options, config, models, grpc, stop); });
  while (!stop.stop_requested()) std::this_thread::sleep_for(kWatchInterval);
  Log("stopping, once the requests in hand are answered");
  const Clock::time_point until = Clock::now() + kDrainTime;
  if (http) http->StopAccepting();
  if (grpc) grpc->Drain(until);
  if (http) http->Drain(until);
}

// Takes SIGTERM and SIGINT on a thread of its own, so it must come before any other thread. A second one ends the
// process.
std::stop_token StopOnSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  static std::stop_source source;
  std::thread([signals] {
    int number = 0;
    sigwait(&signals, &number);
    source.request_stop();
    sigwait(&signals, &number);
    std::_Exit(128 + number);
  }).detach();
  return source.get_token();
}

}  // namespace
}  // namespace tfmini::serve

int main(int argc, char** argv) try {
  using namespace tfmini::serve;
  std::optional<Options> options = ParseOptions(argc, argv);
  if (!options) return 0;
  std::signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {  // One for each connection.
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  const std::stop_token stop = StopOnSignal();
  tfmini::Cancellation loading;
  options->load.cancellation = &loading;
  Shared shared(std::move(*options));
  Serve(shared, loading, stop);
  return 0;
} catch (const std::exception&) {
  tfmini::serve::Log("error: " + tfmini::serve::CaughtStatus().error_message());
  return 1;
}
