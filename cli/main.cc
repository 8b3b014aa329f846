#include <csignal>
#include <cstdio>

#include "cli/command.h"
#include "cli/errors.h"
#include "cli/json_output.h"
#include "cli/text_output.h"

namespace tfmini::cli {
namespace {

bool Print(const std::string& text, std::FILE* stream) {
  return std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0;
}

int Main(std::span<const char* const> arguments) {
  Outcome outcome;
  std::string reply;
  outcome.failure = FailureOf([&] {
    const Options options = ParseOptions(arguments);
    reply = options.reply;
    if (reply.empty()) Execute(options, outcome);
  });
  if (!reply.empty()) return Print(reply, stdout) ? 0 : 1;
  const bool printed = Print(WantsJson(arguments) ? OutcomeJson(outcome) : OutcomeText(outcome), stdout);
  if (!printed && !outcome.failure) outcome.failure = {ErrorCode::kIo, "cannot write to standard output"};
  Print(DiagnosticsText(outcome), stderr);
  if (!outcome.failure) return 0;
  return outcome.failure->code ? 1 : 2;
}

}  // namespace
}  // namespace tfmini::cli

int main(int argc, char** argv) {
  // A write past the limit on file size then fails like any other, and its partial file is removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    return tfmini::cli::Main({argv, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
