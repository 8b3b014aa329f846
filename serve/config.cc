#include "serve/config.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "tfmini/io.h"

namespace tfmini::serve {
namespace {

struct FirstError : google::protobuf::io::ErrorCollector {
  void AddError(int line, int /*column*/, const std::string& message) override {
    if (text.empty()) text = fmt::format("line {}: {}", line + 1, message);
  }
  std::string text;
};

// One that needs no escaping in a URL.
std::string NameOf(const std::string& path) {
  std::filesystem::path whole = std::filesystem::absolute(path).lexically_normal();
  if (!whole.has_filename() || whole.filename() == "saved_model.pb") whole = whole.parent_path();
  std::string name = whole.filename();
  name.resize(std::min(name.find('.'), name.size()));
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name.empty() ? "default" : name;
}

}  // namespace

void ReadText(const std::string& path, google::protobuf::Message& message) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const std::string bytes = ReadBytes(path);
  if (bytes.find('\0') != std::string::npos) Fail("'{}' is UTF-16 or binary; save it as UTF-8 text", path);
  FirstError error;
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&error);
  if (!parser.ParseFromString(bytes.substr(bytes.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0), &message)) {
    // The parser's message may quote the file, and so a private key.
    const bool is_secret = message.GetDescriptor() == pb::SSLConfig::descriptor();
    Fail("'{}' does not parse as {}, at {}", path, message.GetDescriptor()->name(),
         error.text.substr(0, is_secret ? error.text.find(':') : SIZE_MAX));
  }
}

pb::BatchingParameters ReadBatching(const std::string& path) {
  pb::BatchingParameters parameters;
  ReadText(path, parameters);
  const auto require = [&](const char* name, bool is_set, int64_t value, int64_t least) {
    if (is_set && (value < least || value > INT32_MAX)) Fail("'{}': {} cannot be {}", path, name, value);
  };
  require("max_batch_size", parameters.has_max_batch_size(), parameters.max_batch_size().value(), 1);
  require("batch_timeout_micros", true, parameters.batch_timeout_micros().value(), 0);
  require("max_enqueued_batches", parameters.has_max_enqueued_batches(), parameters.max_enqueued_batches().value(), 1);
  require("num_batch_threads", parameters.has_num_batch_threads(), parameters.num_batch_threads().value(), 1);
  require("max_execution_batch_size", parameters.has_max_execution_batch_size(),
          parameters.max_execution_batch_size().value(), 1);
  if (!parameters.allowed_batch_sizes().empty() || parameters.pad_variable_length_inputs()) {
    Log(fmt::format(
        "notice: '{}' asks for padding, which tfmini-serve does not need: it runs any size, and batches equal shapes",
        path));
  }
  return parameters;
}

pb::ModelServerConfig ReadModelConfig(const Options& options) {
  pb::ModelServerConfig config;
  if (options.model_config_file.empty()) {
    pb::ModelConfig& model = *config.mutable_model_config_list()->add_config();
    model.set_base_path(options.model + options.model_base_path);
    model.set_name(!options.model_name.empty() ? options.model_name
                   : options.model.empty()     ? "default"
                                               : NameOf(options.model));
  } else {
    ReadText(options.model_config_file, config);
    // An editor may empty the file before it writes it.
    if (!config.has_model_config_list()) Fail("'{}' has no model_config_list", options.model_config_file);
  }
  std::set<std::string> names;
  for (const pb::ModelConfig& model : config.model_config_list().config()) {
    if (model.name().empty() || model.base_path().empty()) Fail("each model needs a name and a base_path");
    if (!names.insert(model.name()).second) Fail("there are two models named '{}'", model.name());
    if (model.base_path().find("://") != std::string::npos)
      Fail("'{}' is no local path; copy or mount the model", model.base_path());
    if (!model.model_platform().empty() && model.model_platform() != "tensorflow")
      Fail("the model_platform '{}' is not supported", model.model_platform());
  }
  return config;
}

}  // namespace tfmini::serve
