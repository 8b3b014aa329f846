#include "cli/feeds.h"

#include <algorithm>
#include <filesystem>

#include "cli/errors.h"
#include "cli/file_names.h"
#include "cli/literal.h"
#include "cli/random_feed.h"
#include "cli/text.h"
#include "tfmini/io.h"

namespace tfmini::cli {
namespace {

// A pipe counts too.
bool IsFile(const std::string& path) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  return exists(status) && !is_directory(status);
}

bool IsFolder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

Tensor LiteralFeed(const std::string& text, const TensorInfo& input) {
  if (input.dtype != DType::kString) return ParseLiteral(text, input.dtype);
  if (!IsQuotedOrList(text)) return StringFeed(text, input);
  const Tensor strings = ParseLiteral(text, DType::kString);
  return strings.rank() == 0 ? StringFeed(*strings.data<std::string>(), input) : strings;
}

// A value that names no file is a literal, unless it looks like a mistyped path.
bool IsLiteral(const std::string& value, DType dtype) {
  if (IsFile(value)) return false;
  return dtype == DType::kString ? IsQuotedOrList(value) || !LooksLikePath(value) : !HasKnownExtension(value);
}

bool IsNpz(const std::string& path, std::string_view bytes) {
  return LowerCaseExtension(path) == ".npz" || DetectDataFormat(bytes) == DataFormat::kNpz;
}

class FeedReader {
 public:
  FeedReader(const Model& model, const Options& options, Feeds feeds = {})
      : model_(model), options_(options), feeds_(std::move(feeds)) {}

  Feeds Read() && {
    for (const std::string& argument : options_.inputs) {
      const size_t equals = argument.find('=');
      if (equals == std::string::npos || IsFile(FilePath::Parse(argument).path) || IsFolder(argument)) {
        AddUnnamed(argument);
      } else {
        AddNamed(argument.substr(0, equals), argument.substr(equals + 1));
      }
    }
    return std::move(feeds_);
  }

  Feeds ReadFolderFile(const std::string& path) && {
    const std::string& name = feeds_.folder->name;
    std::string bytes = ReadBytes(path, options_.load.limits);
    const std::optional<TensorInfo> input = !name.empty()        ? model_.Describe(name)
                                            : IsNpz(path, bytes) ? std::nullopt
                                                                 : OnlyInput();
    if (input) {
      Add(name.empty() ? input->name : name, Decode(std::move(bytes), {path, feeds_.folder->form}, *input));
    } else {
      AddAll(DecodeNpz(bytes, options_.load.limits));
    }
    return std::move(feeds_);
  }

 private:
  // Inputs with a default do not count, unless there is no other.
  std::optional<TensorInfo> OnlyInput() const {
    std::vector<TensorInfo> inputs = model_.inputs();
    if (inputs.size() > 1) std::erase_if(inputs, [](const TensorInfo& input) { return input.has_default; });
    return inputs.size() == 1 ? std::optional(inputs[0]) : std::nullopt;
  }

  void AddFolder(const std::string& name, const FilePath& folder) {
    const std::string& path = folder.path;
    if (!options_.freeze.empty()) throw UsageError(fmt::format("--freeze takes no folder, such as '{}'", path));
    if (feeds_.folder) {
      throw UsageError(
          fmt::format("only one --input may be a folder, not '{}' and '{}'; put each run's arrays in an .npz",
                      feeds_.folder->path, path));
    }
    feeds_.folder = {name, path, folder.form};
  }

  std::string ReadFile(const std::string& path) {
    feeds_.files.push_back(path);
    return ReadBytes(path, options_.load.limits);
  }

  void AddAll(NamedTensors arrays) {
    for (auto& [key, array] : arrays) Add(key, std::move(array));
  }

  void Add(const std::string& name, Tensor value) {
    feeds_.names.push_back(name);
    feeds_.values.push_back(std::move(value));
  }

  void AddUnnamed(const std::string& argument) {
    const bool named_npz = LowerCaseExtension(argument) == ".npz";
    if (!named_npz && (!options_.freeze.empty() || !options_.dump.empty()))
      return feeds_.bare_names.push_back(argument);
    const FilePath file = FilePath::Parse(argument);
    if (IsFolder(file.path)) return AddFolder("", file);
    std::optional<std::string> content;
    if (named_npz || IsFile(file.path)) content = ReadFile(file.path);
    if (!content || !IsNpz(argument, *content)) return AddToOnlyInput(argument, std::move(content));
    try {
      AddAll(DecodeNpz(*content, options_.load.limits));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("cannot read '{}': {}", argument, error.what()));
    }
  }

  // A bare word is more likely a name whose value was forgotten.
  void AddToOnlyInput(const std::string& value, std::optional<std::string> content) {
    const std::optional<TensorInfo> input = OnlyInput();
    const bool is_value = content || AsksForRandom(value) || IsQuotedOrList(value) || HasKnownExtension(value) ||
                          ParseNumber<double>(value) || value.find(' ') != std::string::npos;
    if (input && is_value) return AddNamed(input->name, value, std::move(content));
    std::vector<std::string> names;
    for (const TensorInfo& other : model_.inputs()) names.push_back(other.name);
    throw UsageError(fmt::format("--input takes NAME=VALUE or FILE.npz, not '{}'; the model's inputs are: {}", value,
                                 names.empty() ? "none" : Joined(names, ", ")));
  }

  // `content` is the file's, if that has been read. A pipe can be read only once.
  void AddNamed(const std::string& name, const std::string& value, std::optional<std::string> content = {}) {
    if (name.empty()) throw UsageError(fmt::format("--input ={} lacks a name", value));
    const TensorInfo input = model_.Describe(name);
    const FilePath file = FilePath::Parse(value);
    if (!AsksForRandom(value) && IsFolder(file.path)) return AddFolder(name, file);
    try {
      if (AsksForRandom(value)) return Add(name, RandomFeed(value, input, feeds_.values.size()));
      if (!IsLiteral(file.path, input.dtype)) return Add(name, ReadValue(file, std::move(content), input));
      Add(name, LiteralFeed(value, input));
      if (feeds_.values.back().rank() == 0) feeds_.scalars.push_back(name);
    } catch (const Error& error) {
      const bool may_be_text = input.dtype == DType::kString && error.code() == ErrorCode::kNotFound;
      const std::string hint = fmt::format("; to feed the name as text, add quotes: --input '{}=\"{}\"'", name, value);
      throw Error(error.code(), fmt::format("input '{}' ({} {}): {}{}", name, DTypeName(input.dtype),
                                            ShapeText(input.shape), error.what(), may_be_text ? hint : ""));
    }
  }

  Tensor ReadValue(const FilePath& file, std::optional<std::string> content, const TensorInfo& input) {
    std::string bytes = content ? std::move(*content) : ReadFile(file.path);
    try {
      return Decode(std::move(bytes), file, input);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("'{}': {}", file.path, error.what()));
    }
  }

  Tensor Decode(std::string bytes, const FilePath& file, const TensorInfo& input) {
    FileFeed feed = DecodeFeed(std::move(bytes), file, input, model_, options_);
    feeds_.has_picture |= feed.is_picture;
    for (const std::string& warning : feed.warnings)
      feeds_.warnings.push_back(fmt::format("input '{}': {}", input.name, warning));
    return std::move(feed.value);
  }

  const Model& model_;
  const Options& options_;
  Feeds feeds_;
};

}  // namespace

Feeds ReadFeeds(const Model& model, const Options& options) { return FeedReader(model, options).Read(); }

Feeds FeedsWithFile(const Model& model, const Options& options, Feeds feeds, const std::string& path) {
  return FeedReader(model, options, std::move(feeds)).ReadFolderFile(path);
}

}  // namespace tfmini::cli
