#include "cli/folder_run.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>
#include <thread>

#include "cli/done_record.h"
#include "cli/errors.h"
#include "cli/file_names.h"
#include "cli/folder_files.h"
#include "cli/progress.h"
#include "cli/text.h"
#include "cli/text_output.h"

namespace tfmini::cli {
namespace {

// How many files are being read, and how many written, while one runs.
size_t Overlap(int threads) {
  return threads == 1 ? 0 : std::clamp<size_t>(std::thread::hardware_concurrency() / 2, 2, 8);
}

// Files pass in order through three stages: reading, running and writing. Only the running is on this thread.
class FolderRun {
 public:
  FolderRun(const Model& model, const Options& options, const Feeds& shared, Runner& runner, Outcome& outcome,
            const std::vector<FolderFile>& files, const DoneRecord& record, const std::vector<std::string>& labels)
      : model_(model),
        options_(options),
        shared_(shared),
        runner_(runner),
        reports_(outcome.files.emplace()),
        files_(files),
        record_(record),
        labels_(labels),
        overlap_(Overlap(options.session.threads)),
        // The second choice is taken where the system refuses a thread.
        launch_(overlap_ == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred) {}

  void Execute() {
    std::vector<size_t> pending;
    for (const FolderFile& file : files_) {
      if (!options_.skip_done || !record_.IsDone(reports_.size())) pending.push_back(reports_.size());
      reports_.push_back({file.path});
    }
    progress_.emplace(pending.size());
    size_t next = 0;
    for (const size_t index : pending) {
      while (next < pending.size() && reading_.size() <= overlap_) StartReading(files_[pending[next++]]);
      RunNext(index);
      while (writing_.size() > overlap_) FinishWriting();
    }
    while (!writing_.empty()) FinishWriting();
  }

 private:
  struct Writing {
    size_t index;
    std::future<std::vector<Message>> warnings;  // Not valid if there is nothing to write.
  };

  void StartReading(const FolderFile& file) {
    reading_.push_back(std::async(launch_, [this, &file] {
      if (file.failure) throw Error(*file.failure->code, file.failure->message);
      return FeedsWithFile(model_, options_, shared_, file.path);
    }));
  }

  void RunNext(size_t index) {
    std::future<Feeds> reading = std::move(reading_.front());
    reading_.pop_front();
    FileReport& report = reports_[index];
    std::optional<Feeds> feeds;
    report.failure = FailureOf([&] { feeds = reading.get(); });
    if (feeds && options_.has_unused_picture_options(feeds->has_picture)) {
      report.messages.push_back({Message::Kind::kWarning, kUnusedPictureOptions});
    }
    Writing& writing = writing_.emplace_back(Writing{index});
    if (!feeds) return;
    for (std::string& warning : feeds->warnings)
      report.messages.push_back({Message::Kind::kWarning, std::move(warning)});
    report.failure = FailureOf([&] {
      NamedTensors outputs = runner_.Run(*feeds);
      if (options_.top > 0) report.rankings = Rank(outputs, options_.top, labels_);
      writing.warnings = std::async(launch_, &FolderRun::Write, this, std::cref(files_[index]), std::move(outputs));
    });
    runner_.TakeMessages(report.messages);
  }

  std::vector<Message> Write(const FolderFile& file, const NamedTensors& outputs) const {
    for (const Destination& result : file.results) MakeFolder(std::filesystem::path(result.path).parent_path());
    std::vector<Message> warnings;
    Save(outputs, file.results, options_, warnings);
    return warnings;
  }

  void FinishWriting() {
    Writing writing = std::move(writing_.front());
    writing_.pop_front();
    FileReport& report = reports_[writing.index];
    if (writing.warnings.valid()) {
      report.failure = FailureOf([&] {
        for (Message& warning : writing.warnings.get()) report.messages.push_back(std::move(warning));
        record_.MarkDone(writing.index);
      });
    }
    report.status = report.failure ? FileReport::Status::kFailed : FileReport::Status::kDone;
    if (!report.failure) {
      for (const Destination& result : files_[writing.index].results) report.saved.push_back(result.path);
    }
    std::erase_if(report.messages, [this](const Message& message) {
      return message.kind == Message::Kind::kWarning && !warned_.insert(message.text).second;
    });
    progress_->Advance(FileDiagnosticsText(report), report.failure.has_value());
  }

  const Model& model_;
  const Options& options_;
  const Feeds& shared_;
  Runner& runner_;
  std::vector<FileReport>& reports_;
  const std::vector<FolderFile>& files_;
  const DoneRecord& record_;
  const std::vector<std::string>& labels_;
  const size_t overlap_;
  const std::launch launch_;
  std::set<std::string> warned_;
  std::optional<Progress> progress_;
  std::deque<std::future<Feeds>> reading_;
  std::deque<Writing> writing_;
};

void Guard(const std::vector<FolderFile>& files, const std::vector<Destination>& folders, OverwriteGuard& guard) {
  for (const FolderFile& file : files) guard.Reads(file.path, "an input");
  // Arrays and pictures may share a folder, and then its record.
  std::set<std::string> records;
  for (const Destination& folder : folders) {
    std::error_code ignored;
    const std::string record = DoneRecord::PathIn(std::filesystem::weakly_canonical(folder.path, ignored));
    if (records.insert(record).second) guard.Writes(record, folder.option());
  }
  for (const FolderFile& file : files) {
    for (const Destination& result : file.results) guard.Writes(result.path, result.option());
  }
}

}  // namespace

void RunFolder(const Model& model, const Options& options, const Feeds& shared,
               const std::vector<Destination>& destinations, const std::vector<std::string>& labels,
               const std::string& recipe, OverwriteGuard& guard, Runner& runner, Outcome& outcome) {
  const std::string& folder = shared.folder->path;
  if (destinations.empty() && (options.top == 0 || options.skip_done)) {
    throw UsageError(fmt::format("'{}' is a folder, so its results need --save FOLDER or --save-png FOLDER", folder));
  }
  for (const Destination& destination : destinations) {
    std::error_code ignored;
    if (!HasKnownExtension(destination.path) || std::filesystem::is_directory(destination.path, ignored)) continue;
    throw UsageError(
        fmt::format("'{}' is a folder, so its results go to a folder, not to '{}'", folder, destination.path));
  }
  if (options.benchmark_runs > 0 || !options.profile.empty()) {
    throw UsageError(fmt::format("--benchmark and --profile take one input, and '{}' is a folder", folder));
  }
  const std::vector<FolderFile> files = ListFolder(folder, destinations);
  Guard(files, destinations, guard);
  runner.Start();
  if (!shared.folder->name.empty()) {
    std::vector<std::string> names = shared.names;
    names.push_back(shared.folder->name);
    runner.Prepare(names);
  }
  for (const Destination& destination : destinations) MakeFolder(destination.path);
  const DoneRecord record(recipe, destinations, files);
  FolderRun(model, options, shared, runner, outcome, files, record, labels).Execute();

  const auto has_failed = [](const FileReport& file) { return file.failure.has_value(); };
  const auto first = std::ranges::find_if(*outcome.files, has_failed);
  if (first == outcome.files->end()) return;
  throw Error(first->failure->code.value_or(ErrorCode::kInvalidArgument),
              fmt::format("{} of {} failed, first '{}'", std::ranges::count_if(*outcome.files, has_failed),
                          Counted(std::ssize(*outcome.files), "file"), first->input));
}

}  // namespace tfmini::cli
