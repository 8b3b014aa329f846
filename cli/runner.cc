#include "cli/runner.h"

#include "cli/advice.h"

namespace tfmini::cli {
namespace {

NamedTensors Zipped(const std::vector<std::string>& names, const std::vector<Tensor>& values) {
  NamedTensors named;
  for (size_t i = 0; i < names.size(); ++i) named.emplace_back(names[i], values[i]);
  return named;
}

}  // namespace

void Runner::Start() {
  if (is_fresh_) return;
  call_.reset();
  session_.emplace(model_, options_.session);
  const NamedTensors feeds = Zipped(init_feeds_.names, init_feeds_.values);
  for (const std::string& node : options_.inits) session_->Run(feeds, {}, {node});
  is_fresh_ = true;
}

Call& Runner::Prepare(const std::vector<std::string>& feeds) {
  Start();
  if (!call_ || feeds != call_feeds_) {
    call_ = session_->Prepare(feeds, fetches_);
    call_feeds_ = feeds;
  }
  return *call_;
}

NamedTensors Runner::Run(const Feeds& feeds) {
  Call& call = Prepare(feeds.names);
  is_fresh_ = options_.keep_state || !call.ChangesState();
  return Zipped(fetches_, call.Run(feeds.values));
}

std::string Runner::Dump(const std::string& pass, const std::vector<std::string>& feeds) {
  Start();
  return session_->Dump(pass, feeds, fetches_);
}

std::optional<std::vector<StepInfo>> Runner::Explain() const {
  return call_ ? std::optional(call_->Explain()) : std::nullopt;
}

void Runner::TakeMessages(std::vector<Message>& messages) {
  if (!session_) return;
  for (Message& message : session_->TakeMessages()) {
    if (message.kind == Message::Kind::kWarning) message.text = WithFlags(std::move(message.text));
    messages.push_back(std::move(message));
  }
}

}  // namespace tfmini::cli
