#include "tf_c_api/runner.h"

#include <algorithm>
#include <cstdio>
#include <span>
#include <unordered_map>

#include "tf_c_api/status.h"

namespace tfmini::c_api {
namespace {

namespace fs = std::filesystem;

bool ReadsFiles(const StepInfo& step) {
  return step.op == "ReadFile" || step.op.starts_with("Restore") || step.op.starts_with("InitializeTableFromTextFile");
}

// The file of this name, or those of the checkpoint with this prefix.
void AddFilesOf(const std::string& text, std::vector<fs::path>& files) {
  std::error_code ignored;
  if (fs::is_regular_file(text, ignored)) files.emplace_back(text);
  if (!fs::is_regular_file(text + ".index", ignored)) return;
  const fs::path index = files.emplace_back(fs::absolute(text + ".index"));
  for (const fs::directory_entry& entry : fs::directory_iterator(index.parent_path(), ignored)) {
    if (entry.path().filename().string().starts_with(index.stem().string() + ".data-")) files.push_back(entry.path());
  }
}

std::vector<fs::path> NamedFiles(const Runner::Request& request) {
  std::vector<fs::path> files;
  if (request.own_texts) {
    for (const std::string& text : request.own_texts()) AddFilesOf(text, files);
  }
  for (const Tensor& feed : request.feeds) {
    if (feed.dtype() != DType::kString) continue;
    for (const std::string& text : std::span(feed.data<std::string>(), feed.size())) AddFilesOf(text, files);
  }
  return files;
}

}  // namespace

struct Runner::Prepared {
  Call call;
  bool writes;
  bool reads_files;
};

struct Runner::Worker {
  Prepared& Prepare(const Request& request) {
    constexpr size_t kMostCalls = 64;
    session.SetTimeout(request.timeout_seconds);
    if (const auto found = calls.find(request.key); found != calls.end()) return found->second;
    if (calls.size() == kMostCalls) calls.clear();
    const Names names = request.names();
    const Call call = names.any_shapes ? session.PrepareForAnyShapes(names.feeds, names.fetches, names.targets)
                                       : session.Prepare(names.feeds, names.fetches, names.targets);
    return calls
        .emplace(request.key, Prepared{call, call.ChangesState(), std::ranges::any_of(call.Explain(), ReadsFiles)})
        .first->second;
  }

  Session session;
  std::unordered_map<std::string, Prepared> calls = {};
};

Runner::Runner(Model model, SessionOptions options) : options_(std::move(options)), model_(std::move(model)) {
  idle_.push_back(TakeWorker());
}

Runner::~Runner() = default;

// The one that was used last, so that a single thread keeps to one session.
std::unique_ptr<Runner::Worker> Runner::TakeWorker() {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) {
    lock.unlock();
    return std::make_unique<Worker>(Worker{Session(model_, options_)});
  }
  std::unique_ptr<Worker> worker = std::move(idle_.back());
  idle_.pop_back();
  return worker;
}

std::unique_lock<std::shared_mutex> Runner::Exclude() {
  const std::scoped_lock turn(turn_);
  std::unique_lock gate(gate_);
  if (!owner_) owner_ = TakeWorker();
  idle_.clear();
  return gate;
}

std::vector<Tensor> Runner::Run(const Request& request) {
  {
    std::unique_lock turn(turn_);
    const std::shared_lock gate(gate_);
    turn.unlock();
    if (!owner_) {
      const auto give_back = [this](Worker* worker) {
        std::unique_ptr<Worker> owned(worker);
        const std::scoped_lock lock(mutex_);
        Guard(nullptr, [&] { idle_.push_back(std::move(owned)); });
      };
      const std::unique_ptr<Worker, decltype(give_back)> worker(TakeWorker().release(), give_back);
      if (Prepared& prepared = worker->Prepare(request); !prepared.writes) return RunIn(*worker, prepared, request);
    }
  }
  std::unique_lock gate = Exclude();
  Prepared& prepared = owner_->Prepare(request);
  reads_ = prepared.writes ? 0 : reads_ + 1;
  if (reads_ < patience_) return RunIn(*owner_, prepared, request);
  model_ = owner_->session.Snapshot();
  owner_.reset();
  patience_ *= 2;
  gate.unlock();
  return Run(request);
}

void Runner::Extend(const std::string& graph_def) {
  const std::unique_lock gate = Exclude();
  owner_->session.SetTimeout(0);
  model_ = owner_->session.Snapshot().Extended(graph_def.data(), graph_def.size());
  owner_.reset();
}

std::vector<Tensor> Runner::RunIn(Worker& worker, Prepared& prepared, const Request& request) try {
  if (prepared.reads_files) worker.session.AllowRead(NamedFiles(request));
  std::vector<Tensor> results = prepared.call.Run(request.feeds);
  PrintMessages(worker);
  return results;
} catch (const Error&) {
  PrintMessages(worker);
  throw;
}

// TensorFlow's go to the standard error too.
void Runner::PrintMessages(Worker& worker) {
  for (Message& message : worker.session.TakeMessages()) {
    const bool is_warning = message.kind == Message::Kind::kWarning;
    const std::scoped_lock lock(mutex_);
    if (is_warning && !warned_.insert(message.text).second) continue;
    std::string shown;
    for (size_t i = 0; i < message.text.size(); ++i) {
      const auto byte = static_cast<unsigned char>(message.text[i]);
      const bool starts_control = byte == 0xc2 && static_cast<unsigned char>(message.text[i + 1]) < 0xa0;
      const bool is_control = (byte < ' ' && byte != '\n' && byte != '\t') || byte == 0x7f;
      const bool ends_control = i > 0 && message.text[i - 1] == '\xc2' && byte >= 0x80 && byte < 0xa0;
      shown += is_control || starts_control || ends_control ? fmt::format("\\x{:02x}", byte)
                                                            : std::string(1, message.text[i]);
    }
    std::fprintf(stderr, "%s%s%s", is_warning ? "tfmini: warning: " : "", shown.c_str(),
                 shown.ends_with('\n') ? "" : "\n");
  }
}

}  // namespace tfmini::c_api
