#include "cli/feeds.h"

#include <algorithm>
#include <filesystem>

#include "cli/errors.h"
#include "cli/file_names.h"
#include "cli/literal.h"
#include "cli/picture_feed.h"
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

// One string, under as many axes as the input has.
Tensor StringFeed(std::string text, const TensorInfo& input) {
  const Shape ones(std::vector<int64_t>(input.shape ? input.shape->rank() : 0, 1));
  return Tensor::Scalar(std::move(text)).Reshaped(ones);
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

class FeedReader {
 public:
  FeedReader(const Model& model, const Options& options, Feeds feeds = {})
      : model_(model), options_(options), feeds_(std::move(feeds)) {}

  Feeds Read() && {
    for (const std::string& argument : options_.inputs) {
      const size_t equals = argument.find('=');
      if (equals == std::string::npos || IsFile(argument) || IsFolder(argument)) {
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
    if (name.empty()) {
      AddAll(DecodeNpz(bytes, options_.load.limits));
    } else {
      Add(name, DecodeValue(std::move(bytes), LowerCaseExtension(path) == ".npy", model_.Describe(name)));
    }
    return std::move(feeds_);
  }

 private:
  void AddFolder(const std::string& name, const std::string& path) {
    if (!options_.freeze.empty()) throw UsageError(fmt::format("--freeze takes no folder, such as '{}'", path));
    if (feeds_.folder) {
      throw UsageError(
          fmt::format("only one --input may be a folder, not '{}' and '{}'; put each run's arrays in an .npz",
                      feeds_.folder->path, path));
    }
    feeds_.folder = {name, path};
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
    if (IsFolder(argument)) return AddFolder("", argument);
    const std::string bytes = named_npz || IsFile(argument) ? ReadFile(argument) : "";
    if (!named_npz && DetectDataFormat(bytes) != DataFormat::kNpz) {
      std::vector<std::string> names;
      for (const TensorInfo& input : model_.inputs()) names.push_back(input.name);
      throw UsageError(fmt::format("--input takes NAME=VALUE or FILE.npz, not '{}'; the model's inputs are: {}",
                                   argument, names.empty() ? "none" : Joined(names, ", ")));
    }
    try {
      AddAll(DecodeNpz(bytes, options_.load.limits));
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("cannot read '{}': {}", argument, error.what()));
    }
  }

  void AddNamed(const std::string& name, const std::string& value) {
    if (name.empty()) throw UsageError(fmt::format("--input ={} lacks a name", value));
    const TensorInfo input = model_.Describe(name);
    if (!AsksForRandom(value) && IsFolder(value)) return AddFolder(name, value);
    try {
      Add(name, ReadValue(value, input));
    } catch (const Error& error) {
      const bool may_be_text = input.dtype == DType::kString && error.code() == ErrorCode::kNotFound;
      const std::string hint = fmt::format("; to feed the name as text, add quotes: --input '{}=\"{}\"'", name, value);
      throw Error(error.code(), fmt::format("input '{}' ({} {}): {}{}", name, DTypeName(input.dtype),
                                            ShapeText(input.shape), error.what(), may_be_text ? hint : ""));
    }
  }

  Tensor ReadValue(const std::string& value, const TensorInfo& input) {
    if (AsksForRandom(value)) return RandomFeed(value, input, feeds_.values.size());
    if (IsLiteral(value, input.dtype)) return LiteralFeed(value, input);
    std::string bytes = ReadFile(value);
    try {
      return DecodeValue(std::move(bytes), LowerCaseExtension(value) == ".npy", input);
    } catch (const Error& error) {
      throw Error(error.code(), fmt::format("'{}': {}", value, error.what()));
    }
  }

  Tensor DecodeValue(std::string bytes, bool named_npy, const TensorInfo& input) {
    const DataFormat format = DetectDataFormat(bytes);
    if (format == DataFormat::kNpy || named_npy) return DecodeNpy(bytes, options_.load.limits);
    if (input.dtype == DType::kString) return StringFeed(std::move(bytes), input);
    if (format == DataFormat::kNpz) Refuse("an .npz names its own inputs, so give it without NAME=");
    if (format == DataFormat::kUnknown) Refuse("it is not a .npy, a PNG or a JPEG");
    feeds_.has_picture = true;
    return PictureFeed(bytes, input, options_.picture, options_.load.limits);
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
