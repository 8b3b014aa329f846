#include "cli/done_record.h"

#include <fmt/ranges.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "cli/errors.h"
#include "cli/sources.h"

namespace tfmini::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::system_clock;

std::string Digest(std::string_view bytes) { return fmt::format("{:016x}", std::hash<std::string_view>()(bytes)); }

std::chrono::nanoseconds SinceEpoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Any write changes this: unlike the time of the last modification, that of the last change cannot be set back.
// A file that changed after `read_at`, or is no regular file, is never found in the same state again.
std::string StateOf(const std::string& path, Clock::time_point read_at = Clock::time_point::max()) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      (SinceEpoch(status.st_ctim) > read_at.time_since_epoch() &&
       SinceEpoch(status.st_ctim) <= Clock::now().time_since_epoch())) {
    return fmt::format("unknown at {}", Clock::now().time_since_epoch().count());
  }
  return fmt::format("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

std::string SourceOf(const std::string& path, Clock::time_point read_at = Clock::time_point::max()) {
  std::error_code ignored;
  return fmt::format("{} {}", fs::canonical(path, ignored).string(), StateOf(path, read_at));
}

std::string TensorDigest(const Tensor& tensor) {
  std::string text = fmt::format("{} {} ", DTypeName(tensor.dtype()), tensor.shape().ToString());
  if (tensor.dtype() != DType::kString) {
    return text + Digest({static_cast<const char*>(tensor.raw_data()), tensor.byte_size()});
  }
  for (const std::string& element : std::span(tensor.data<std::string>(), tensor.size())) text += Digest(element);
  return Digest(text);
}

// The others, such as --threads and --timeout, decide only how a result is reached, or whether.
std::string OptionsThatCount(const Options& options) {
  const LoadOptions& load = options.load;
  const SessionOptions& session = options.session;
  const PictureOptions& picture = options.picture;
  return fmt::format("{}", std::tuple(load.signature, load.tags, load.strict, session.device,
                                      static_cast<int>(session.precision), session.deterministic, session.disable,
                                      options.inits, picture.resize, picture.mean, picture.scale, picture.bgr,
                                      options.png_range)) +
         (options.keep_state ? " kept state" : "");
}

}  // namespace

std::string RecipeOf(const Model& model, const Options& options, const Feeds& shared,
                     const std::vector<std::string>& fetches, const std::vector<Destination>& destinations,
                     Clock::time_point loading_began) {
  std::vector<std::string> result_folders(destinations.size());
  std::ranges::transform(destinations, result_folders.begin(), &Destination::path);
  std::set<std::string> sources;
  for (const std::string& path : ModelFiles(model, options)) sources.insert(SourceOf(path, loading_began));
  for (const std::string& path : AllowedFiles(options, result_folders)) sources.insert(SourceOf(path, loading_began));
  std::vector<std::string> values(shared.values.size());
  std::ranges::transform(shared.values, values.begin(), TensorDigest);
  return Digest(fmt::format("{}", std::tuple(std::string(Version()), sources, OptionsThatCount(options), shared.names,
                                             values, shared.folder->name, fetches)));
}

DoneRecord::DoneRecord(std::string recipe, const std::vector<Destination>& folders,
                       const std::vector<FolderFile>& files)
    : recipe_(std::move(recipe)), folders_(folders), files_(files) {
  for (const FolderFile& file : files) input_states_.push_back(Digest(SourceOf(file.path)));
  for (const Destination& folder : folders) {
    Entries& entries = earlier_.emplace_back();
    std::ifstream record(PathIn(folder.path));
    size_t lines = 0;
    for (std::string line; std::getline(record, line); ++lines) {
      if (const size_t space = line.find(' '); space != std::string::npos) {
        entries[line.substr(0, space)] = line.substr(space + 1);
      }
    }
    if (lines == entries.size()) continue;
    std::string latest;
    for (const auto& [name, making] : entries) latest += fmt::format("{} {}\n", name, making);
    WriteBytes(PathIn(folder.path), latest);
  }
}

std::string DoneRecord::PathIn(const std::string& folder) { return fs::path(folder) / ".tfmini-done"; }

DoneRecord::Entries::value_type DoneRecord::EntryOf(size_t index, size_t destination) const {
  const Destination& result = files_[index].results[destination];
  return {Digest(fs::path(result.path).lexically_relative(folders_[destination].path).string()),
          Digest(fmt::format("{} {} {} {}", recipe_, input_states_[index], StateOf(result.path), result.picture_of))};
}

bool DoneRecord::IsDone(size_t index) const {
  if (files_[index].failure) return false;
  for (size_t i = 0; i < folders_.size(); ++i) {
    const auto [name, making] = EntryOf(index, i);
    const auto found = earlier_[i].find(name);
    if (found == earlier_[i].end() || found->second != making) return false;
  }
  return true;
}

// Appending keeps what was done before an interruption.
void DoneRecord::MarkDone(size_t index) const {
  for (size_t i = 0; i < folders_.size(); ++i) {
    const auto [name, making] = EntryOf(index, i);
    const std::string path = PathIn(folders_[i].path);
    if (!(std::ofstream(path, std::ios::app) << name << ' ' << making << '\n' << std::flush)) {
      throw Error(ErrorCode::kIo, fmt::format("cannot write '{}': {}", path, std::generic_category().message(errno)));
    }
  }
}

}  // namespace tfmini::cli
