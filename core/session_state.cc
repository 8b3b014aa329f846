#include "core/session_state.h"

#include <algorithm>
#include <filesystem>

namespace tfmini {
namespace {

constexpr size_t kMaxPrintedBytes = size_t{64} << 20;

size_t Footprint(const Message& message) { return sizeof(Message) + message.text.size(); }

bool LiesIn(std::string_view path, std::string_view allowed) {
  if (allowed.ends_with('/')) allowed.remove_suffix(1);
  return path.starts_with(allowed) && (path.size() == allowed.size() || path[allowed.size()] == '/');
}

}  // namespace

SessionState::~SessionState() {
  for (const auto& [weak, clear] : holders_) {
    if (const Handle holder = weak.lock()) clear(*holder);
  }
}

const Handle& SessionState::Resource(const std::string& name, FunctionRef<Handle()> create) {
  const auto found = resources_.find(name);
  if (journal_ != nullptr && !journal_->before_.contains(name)) {
    journal_->before_.emplace(name, found != resources_.end() ? found->second->Clone() : nullptr);
  }
  if (found != resources_.end()) return found->second;
  const Object* initial = FindResource(name);
  return resources_.emplace(name, initial != nullptr ? initial->Clone() : create()).first->second;
}

const Object* SessionState::FindResource(const std::string& name) const {
  for (const SessionState* state = this; state != nullptr; state = state->initial_) {
    if (const auto found = state->resources_.find(name); found != state->resources_.end()) return found->second.get();
  }
  return nullptr;
}

void SessionState::CopyFrom(const SessionState& other) {
  if (other.initial_ != nullptr) {
    CopyFrom(*other.initial_);
  } else {
    readable_ = other.readable_;
    kept_files_ = other.kept_files_;
  }
  for (const auto& [name, resource] : other.resources_) resources_[name] = resource->Clone();
}

void SessionState::ClearAtEnd(const Handle& holder, Clear clear) {
  if (holders_.size() >= sweep_holders_at_) {
    std::erase_if(holders_, [](const auto& entry) { return entry.first.expired(); });
    sweep_holders_at_ = 2 * holders_.size() + 64;
  }
  holders_.try_emplace(holder, clear);
}

void SessionState::AllowReading(const std::string& file_or_folder) {
  if (std::string real = RealPath(file_or_folder); !real.empty()) readable_.push_back(std::move(real));
}

void SessionState::RequireReadable(const std::string& path) const {
  const std::string real = path.find('\0') == std::string::npos ? RealPath(path) : "";
  const auto covers = [&real](const std::string& allowed) { return !real.empty() && LiesIn(real, allowed); };
  const SessionState* state = this;
  while (state != nullptr && std::ranges::none_of(state->readable_, covers)) state = state->initial_;
  if (state == nullptr) {
    Fail(ErrorCode::kIo,
         "the graph asks to read '{}'{}, but may read only the model's own checkpoint and assets; if you trust it, "
         "allow that with LoadOptions::allow_read",
         path, real.empty() || real == path ? "" : fmt::format(", which is '{}'", real));
  }
  // Opening a pipe or a device can block for ever.
  std::error_code ignored;
  if (std::filesystem::is_other(path, ignored)) {
    Fail(ErrorCode::kIo, "the graph asks to read '{}', which is no regular file", path);
  }
}

FileBytes SessionState::Read(const std::string& path) const {
  for (const SessionState* state = this; state != nullptr; state = state->initial_) {
    if (const auto found = state->kept_files_.find(path); found != state->kept_files_.end()) return found->second;
  }
  RequireReadable(path);
  return ReadFile(path);
}

void SessionState::Warn(const std::string& text) {
  if (warned_.insert(text).second) messages_.push_back({Message::Kind::kWarning, text});
}

void SessionState::Print(std::string text) {
  if (printed_bytes_ > kMaxPrintedBytes) {
    std::erase_if(messages_, [this](const Message& message) {
      if (message.kind != Message::Kind::kPrint || printed_bytes_ <= kMaxPrintedBytes / 2) return false;
      printed_bytes_ -= Footprint(message);
      return true;
    });
    Warn("the graph printed more than was read; the oldest text was dropped");
  }
  printed_bytes_ += Footprint(messages_.emplace_back(Message{Message::Kind::kPrint, std::move(text)}));
  if (journal_ != nullptr) ++journal_->prints_;
}

std::vector<Message> SessionState::TakeMessages() {
  printed_bytes_ = 0;
  return std::exchange(messages_, {});
}

bool SessionState::Journal::Undo() {
  if (std::exchange(state_.journal_, nullptr) != this) return false;
  for (auto& [name, resource] : before_) {
    state_.resources_.erase(name);
    if (resource) state_.resources_.emplace(name, std::move(resource));
  }
  std::vector<Message>& messages = state_.messages_;
  for (auto message = messages.end(); prints_ > 0 && message != messages.begin();) {
    if ((--message)->kind != Message::Kind::kPrint) continue;
    state_.printed_bytes_ -= Footprint(*message);
    message = messages.erase(message);
    --prints_;
  }
  return true;
}

}  // namespace tfmini
