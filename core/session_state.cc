#include "core/session_state.h"

#include <filesystem>

namespace tfmini {
namespace {

constexpr size_t kMaxPrintedBytes = size_t{64} << 20;

size_t Footprint(const Message& message) { return sizeof(Message) + message.text.size(); }

// Links are not followed: a model's files may be links into a cache, and a graph cannot make one.
std::string NormalPath(const std::string& path) {
  std::error_code ignored;
  std::string normal = std::filesystem::absolute(path, ignored).lexically_normal().string();
  if (normal.ends_with('/')) normal.pop_back();
  return normal;
}

}  // namespace

const Handle& SessionState::Resource(const std::string& name, FunctionRef<Handle()> create) {
  if (const auto found = resources_.find(name); found != resources_.end()) return found->second;
  const Object* initial = FindResource(name);
  return resources_.emplace(name, initial != nullptr ? initial->Clone() : create()).first->second;
}

const Object* SessionState::FindResource(const std::string& name) const {
  for (const SessionState* state = this; state != nullptr; state = state->initial_) {
    if (const auto found = state->resources_.find(name); found != state->resources_.end()) return found->second.get();
  }
  return nullptr;
}

void SessionState::AllowReading(const std::string& folder_or_prefix) {
  readable_.push_back(NormalPath(folder_or_prefix));
}

void SessionState::RequireReadable(const std::string& path) const {
  const std::string normal = NormalPath(path);
  const bool whole = path.find('\0') == std::string::npos;
  for (const SessionState* state = this; state != nullptr && whole; state = state->initial_) {
    for (const std::string& allowed : state->readable_) {
      if (!normal.starts_with(allowed)) continue;
      const std::string_view rest = std::string_view(normal).substr(allowed.size());
      const bool suffix = (rest.starts_with('.') || rest.starts_with('-')) && rest.find('/') == std::string_view::npos;
      if (rest.empty() || rest.starts_with('/') || suffix) return;
    }
  }
  Fail(ErrorCode::kIo, "the graph asks to read '{}', but may read only the model's own checkpoint and assets", path);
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
}

std::vector<Message> SessionState::TakeMessages() {
  printed_bytes_ = 0;
  return std::exchange(messages_, {});
}

}  // namespace tfmini
