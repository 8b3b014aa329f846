// tfmini-fuzz --target=NAME [--write-seeds=FOLDER] [libFuzzer's arguments, which ignores those with two dashes]
#include <algorithm>
#include <cstdlib>
#include <span>

#include "core/errors.h"
#include "tests/fuzz/mutators.h"
#include "tests/fuzz/targets.h"

namespace tfmini::fuzz {
namespace {

const Target* target = nullptr;

std::string_view Option(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return argument.substr(prefix.size());
  }
  return {};
}

void Start(std::span<char*> arguments) {
  std::string names;
  for (const Target* candidate : kTargets) {
    if (candidate->name == Option(arguments, "--target=")) target = candidate;
    names += fmt::format(" {}", candidate->name);
  }
  if (target == nullptr) {
    fmt::print(stderr, "--target must be one of:{}\n", names);
    std::exit(2);
  }
  const std::filesystem::path folder = Option(arguments, "--write-seeds=");
  if (folder.empty()) return;
  int number = 0;
  for (const std::string& seed : target->seeds()) WriteQuickly(folder / fmt::format("seed-{}", number++), seed);
  std::exit(0);
}

std::string_view View(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

}  // namespace

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

int LLVMFuzzerInitialize(int* count, char*** arguments) {
  Start({*arguments, static_cast<size_t>(*count)});
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  target->Takes(View(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (target->form != Target::Form::kGraph) {
    const size_t fixed = target->FixedSize(View(data, size));
    return fixed < room ? fixed + LLVMFuzzerMutate(data + fixed, size - fixed, room - fixed) : size;
  }
  Random random(seed);
  const std::string mutant = MutateGraphCase(View(data, size), random);
  return mutant.size() > room ? size : std::ranges::copy(mutant, data).out - data;
}
}

}  // namespace tfmini::fuzz
