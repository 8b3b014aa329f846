#include "bench/worker.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "bench/scratch.h"
#include "cli/errors.h"
#include "core/errors.h"
#include "tfmini/io.h"

namespace tfmini::bench {
namespace {

// The reply is an .npz with a scalar for each figure, or else this string.
constexpr char kFailureKey[] = "failure";

void RunSelf(Arguments arguments) {
  arguments.insert(arguments.begin(), std::filesystem::read_symlink("/proc/self/exe").string());
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  pid_t child = 0;
  if (const int error = posix_spawn(&child, argv[0], nullptr, nullptr, argv.data(), environ); error != 0) {
    Fail(ErrorCode::kIo, "cannot start {}: {}", argv[0], std::strerror(error));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (WIFSIGNALED(status)) Fail(ErrorCode::kInternal, "its process ended by a signal: {}", strsignal(WTERMSIG(status)));
  if (WEXITSTATUS(status) != 0) Fail(ErrorCode::kInternal, "its process ended with status {}", WEXITSTATUS(status));
}

}  // namespace

Figures MeasureInWorker(const Job& job) {
  const std::string reply = ScratchPath("figures.npz");
  RunSelf(Arguments{std::string(kWorkerFlag), reply, job.feeds, fmt::format("{}", job.seconds)} + job.arguments);
  Figures figures;
  for (const auto& [name, value] : ReadNpz(reply)) {
    if (name == kFailureKey) Fail("{}", *value.data<std::string>());
    figures[name] = *value.data<double>();
  }
  return figures;
}

void ServeAsWorker(const Arguments& arguments) {
  if (arguments.size() < 4) throw cli::UsageError(fmt::format("{} is for tfmini-bench's own use", kWorkerFlag));
  NamedTensors reply;
  try {
    const Job job = {{arguments.begin() + 3, arguments.end()}, arguments[1], std::stod(arguments[2])};
    for (const auto& [name, value] : Measure(job)) reply.emplace_back(name, Tensor::Scalar(value));
  } catch (const Error& error) {
    reply = {{kFailureKey, Tensor::Scalar(std::string(error.what()))}};
  }
  WriteNpz(arguments[0], reply);
}

}  // namespace tfmini::bench
