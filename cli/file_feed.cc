#include "cli/file_feed.h"

#include <filesystem>

#include "cli/errors.h"
#include "cli/example_feed.h"
#include "cli/file_names.h"
#include "cli/picture_feed.h"
#include "cli/picture_formats.h"
#include "cli/sound_feed.h"

namespace tfmini::cli {
namespace {

using Form = FilePath::Form;

int RankOf(const TensorInfo& input, int otherwise) { return input.shape ? input.shape->rank() : otherwise; }

// The strings lie along the first axis.
Tensor BatchOf(const Tensor& strings, const TensorInfo& input) {
  if (RankOf(input, 1) == 0 && strings.size() != 1)
    Refuse("it has {} lines, but the input takes one string", strings.size());
  Shape shape(std::vector<int64_t>(RankOf(input, 1), 1));
  if (shape.rank() > 0) shape[0] = strings.size();
  return strings.Reshaped(shape);
}

FileFeed TextFeed(std::string bytes, const FilePath& file, const TensorInfo& input, const Model& model,
                  const Limits& limits) {
  FileFeed feed;
  const std::string extension = LowerCaseExtension(file.path);
  const bool may_hold_examples = file.form == Form::kExamples ||
                                 (file.form == Form::kByContent && (extension == ".jsonl" || extension == ".ndjson"));
  const std::vector<TensorInfo> features = may_hold_examples ? model.example_features() : std::vector<TensorInfo>();
  if (file.form == Form::kExamples || !features.empty()) {
    feed.value = BatchOf(ExamplesOf(DecodeLines(bytes, limits), features, feed.warnings), input);
  } else if (file.form == Form::kLines) {
    feed.value = BatchOf(DecodeLines(bytes, limits), input);
  } else {
    const bool takes_many = RankOf(input, 0) > 0 && (*input.shape)[0] != 1;
    if (takes_many && extension == ".txt" && bytes.find('\n') < bytes.find_last_not_of("\r\n")) {
      feed.warnings.emplace_back(
          "a text of several lines is fed as one string; for a string a line, write lines: before its path");
    }
    feed.value = StringFeed(std::move(bytes), input);
  }
  return feed;
}

}  // namespace

FilePath FilePath::Parse(const std::string& value) {
  std::error_code ignored;
  for (const auto& [prefix, form] :
       {std::pair<std::string_view, Form>("lines:", Form::kLines), {"examples:", Form::kExamples}}) {
    if (!value.starts_with(prefix) || std::filesystem::exists(value, ignored)) continue;
    const std::string path = value.substr(prefix.size());
    if (std::filesystem::exists(path, ignored) || LooksLikePath(path)) return {path, form};
  }
  return {value};
}

Tensor StringFeed(std::string text, const TensorInfo& input) {
  return Tensor::Scalar(std::move(text)).Reshaped(Shape(std::vector<int64_t>(RankOf(input, 0), 1)));
}

FileFeed DecodeFeed(std::string bytes, const FilePath& file, const TensorInfo& input, const Model& model,
                    const Options& options) {
  const Limits& limits = options.load.limits;
  const DataFormat format = DetectDataFormat(bytes);
  if (file.form != Form::kByContent && input.dtype != DType::kString)
    Refuse("lines: and examples: are for inputs of strings");
  if (file.form == Form::kByContent && (format == DataFormat::kNpy || LowerCaseExtension(file.path) == ".npy"))
    return {DecodeNpy(bytes, limits)};
  if (input.dtype == DType::kString) return TextFeed(std::move(bytes), file, input, model, limits);
  if (format == DataFormat::kNpz) Refuse("an .npz names its own inputs, so give it without NAME=");
  if (IsPicture(bytes)) return {PictureFeed(bytes, input, options.picture, limits), true};
  FileFeed feed;
  const std::optional<Tensor> sound = SoundFeed(bytes, input, limits, feed.warnings);
  if (!sound)
    Refuse("it is not a .npy, a picture (PNG, JPEG, GIF, BMP, WebP or TIFF) or a sound (such as WAV or FLAC)");
  feed.value = *sound;
  return feed;
}

}  // namespace tfmini::cli
