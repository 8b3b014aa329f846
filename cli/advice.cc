#include "cli/advice.h"

#include <string_view>
#include <utility>

namespace tfmini::cli {

std::string WithFlags(std::string message) {
  constexpr std::pair<std::string_view, std::string_view> kFlags[] = {
      {"LoadOptions::allow_read", "--allow-read"},
      {"LoadOptions::checkpoint", "--checkpoint"},
      {"LoadOptions::op_lists", "--op-list"},
      {"LoadOptions::plugins", "--plugin"},
      {"LoadOptions::tags", "--tags"},
      {"Model::Inspect", "--inspect"},
      {"Model::tensors", "--tensors"},
      {"SessionOptions::device", "--device"},
      {"as a target of Session::Run", "with --init"},
      {"with the option timeout_seconds", "with --timeout"},
      {"; load a model, and give it pictures as feeds", "; name the model first, and give pictures with --input"},
      {"; load a model, and give it arrays as feeds", "; name the model first, and give arrays with --input"}};
  for (const auto& [option, flag] : kFlags) {
    if (const size_t at = message.rfind(option); at != std::string::npos) message.replace(at, option.size(), flag);
  }
  constexpr std::string_view kLimit = "raise it with Limits::";
  if (const size_t at = message.rfind(kLimit); at != std::string::npos) {
    const size_t end = message.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at + kLimit.size());
    message.insert(end == std::string::npos ? message.size() : end, "=VALUE");
    message.replace(at, kLimit.size(), "raise it with --limit ");
  }
  return message;
}

}  // namespace tfmini::cli
