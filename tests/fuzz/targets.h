// What the fuzzers run. docs/testing.md lists the targets.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "tfmini/limits.h"

namespace tfmini::fuzz {

using Seeds = std::vector<std::string>;

struct Target {
  enum class Form {
    kBytes,
    kLabelled,  // A line that says where the bytes go, and then the bytes.
    kGraph,     // See graph_case.h.
  };

  std::string_view name;
  Form form;
  Seeds (*seeds)();
  // Any exception that this lets out is a finding, but for an Error with a code other than kInternal.
  void (*run)(std::string_view input);

  // Whether the input was taken, rather than refused. Throws a finding.
  bool Takes(std::string_view input) const;
  // The bytes at the start of an input that mutations leave alone.
  size_t FixedSize(std::string_view input) const;
};

extern const Target kModels, kFolders, kArchives, kModules, kCheckpoints, kArrays, kPictures, kOperands, kSerialized,
    kForests, kRequests, kRuns;
inline constexpr const Target* kTargets[] = {&kModels,   &kFolders,  &kArchives, &kModules,    &kCheckpoints,
                                             &kArrays,   &kPictures, &kOperands, &kSerialized, &kForests,
#ifdef TFMINI_HAS_SERVER
                                             &kRequests,
#endif
                                             &kRuns};

// Low, so that no input takes long.
inline constexpr Limits kLimits = {.unpacked_bytes = 1 << 20, .tensor_bytes = 1 << 20, .memory_bytes = 64 << 20};
inline constexpr double kTimeoutSeconds = 0.5;

// Whether `action` returns. False for a refusal; a finding goes on to the caller.
bool Succeeds(FunctionRef<void()> action);

struct Labelled {
  // Throws Error if there is no first line.
  static Labelled Of(std::string_view input);
  std::string Joined() const { return label + "\n" + std::string(bytes); }

  std::string label;
  std::string_view bytes;
};

// A copy of tests/data/models that lasts as long as the process.
const std::filesystem::path& ScratchModels();

// Calls `action` while a file of ScratchModels has other bytes.
void WithFile(const std::string& name, std::string_view bytes, FunctionRef<void()> action);

// Unlike WriteBytes, it does not wait for the disk.
void WriteQuickly(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tfmini::fuzz
