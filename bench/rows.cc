#include "bench/rows.h"

#include <algorithm>
#include <csignal>
#include <memory>

#include "cli/errors.h"
#include "cli/text.h"
#include "core/errors.h"

namespace tfmini::bench {
namespace {

volatile std::sig_atomic_t interrupted = 0;
bool any_row_failed = false;

void NoteInterrupt(int signal) {
  interrupted = 1;
  std::signal(signal, SIG_DFL);
}

}  // namespace

benchmark::internal::Benchmark* AddRow(const std::string& name, std::function<void(benchmark::State&)> body) {
  const auto run = [body = std::move(body)](benchmark::State& state) {
    if (interrupted != 0) Fail(ErrorCode::kCancelled, "interrupted");
    try {
      body(state);
    } catch (const Error& error) {
      any_row_failed = true;
      state.SkipWithError(cli::Escaped(error.what()).c_str());
    }
  };
  return benchmark::RegisterBenchmark(name.c_str(), run)->UseManualTime()->Unit(benchmark::kMillisecond);
}

void AddMeasuredRow(const std::string& name, std::function<Figures(int64_t runs)> measure) {
  // The library aborts unless every repetition has as many iterations as the first.
  AddRow(name, [measure = std::move(measure), runs = std::make_shared<int64_t>(0)](benchmark::State& state) {
    Figures figures = measure(*runs == 0 ? 0 : std::max<int64_t>(*runs, state.max_iterations));
    *runs = static_cast<int64_t>(figures.extract("runs").mapped());
    const double seconds = figures.extract("seconds").mapped();
    while (state.KeepRunningBatch(*runs)) state.SetIterationTime(seconds);
    state.counters.insert(figures.begin(), figures.end());
  });
}

void StartBenchmarks(const Arguments& arguments) {
  Arguments copies = arguments;
  static char program[] = "tfmini-bench";  // The library keeps the pointer.
  std::vector<char*> argv = {program};
  for (std::string& argument : copies) argv.push_back(argument.data());
  int argc = static_cast<int>(argv.size());
  benchmark::Initialize(&argc, argv.data(), [] { throw cli::UsageError("a --benchmark_ option has a wrong value"); });
  if (argc > 1) throw cli::UsageError(fmt::format("Google Benchmark has no option '{}'", argv[1]));
}

bool RunRows() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, NoteInterrupt);
  if (benchmark::RunSpecifiedBenchmarks() == 0) {
    throw cli::UsageError("--benchmark_filter leaves no benchmark; --benchmark_list_tests shows their names");
  }
  return !any_row_failed;
}

}  // namespace tfmini::bench
