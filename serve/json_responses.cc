#include "serve/json_responses.h"

#include <absl/strings/escaping.h>
#include <google/protobuf/util/json_util.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/writer.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/text.h"
#include "cli/values.h"

namespace tfmini::serve {
namespace {

bool IsUtf8(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  while (stream.Tell() < text.size()) {
    if (!rapidjson::UTF8<>::Decode(stream, &code)) return false;
  }
  return true;
}

// An object of one member, whose value the caller writes.
class Response {
 public:
  explicit Response(const char* key) : json(buffer_) {
    json.StartObject();
    json.Key(key);
  }

  std::string Finish() {
    json.EndObject();
    buffer_.Put('\n');
    return {buffer_.GetString(), buffer_.GetSize()};
  }

  // With the fewest digits that give the number back, and never like an integer.
  template <class T>
  void Real(T value) {
    char digits[32];
    char* end = std::to_chars(digits, std::end(digits) - 2, value).ptr;
    if (std::string_view(digits, end).find_first_of(".e") == std::string_view::npos) end = std::copy_n(".0", 2, end);
    const std::string_view text = std::isfinite(value) ? std::string_view(digits, end)
                                  : std::isnan(value)  ? "NaN"
                                  : value > 0          ? "Infinity"
                                                       : "-Infinity";
    json.RawValue(text.data(), text.size(), rapidjson::kNumberType);
  }

  // What is not UTF-8 has no other way into JSON than Base64.
  void Text(const std::string& text, bool is_binary) {
    if (!is_binary && IsUtf8(text)) return void(json.String(text.data(), static_cast<unsigned>(text.size())));
    json.StartObject();
    json.Key("b64");
    json.String(absl::Base64Escape(text).c_str());
    json.EndObject();
  }

 private:
  rapidjson::StringBuffer buffer_;

 public:
  rapidjson::Writer<rapidjson::StringBuffer> json;
};

// An output in one of the types that are written, and how far that has come.
class Column {
 public:
  Column(const std::string& key, const Tensor& output, Charge& charge)
      : key_(IsUtf8(key) ? key : cli::Escaped(key)), is_binary_(key.ends_with("_bytes")) {
    // Each list counts too, since an empty tensor may have very many.
    double items = 1;
    for (const int64_t size : output.shape()) items *= static_cast<double>(std::max<int64_t>(size, 1));
    charge.Add(static_cast<uint64_t>(std::min(items, 0x1p60)), 32);
    constexpr DType kWritten[] = {DType::kString, DType::kBool, DType::kFloat32, DType::kFloat64, DType::kUInt64};
    const DType dtype = output.dtype();
    if (dtype == DType::kComplex64 || dtype == DType::kComplex128)
      Fail("the output '{}' is complex, which JSON cannot hold; use gRPC", key);
    values_ = std::ranges::count(kWritten, dtype) != 0
                  ? output
                  : output.As(cli::IsFloat(dtype) ? DType::kFloat32 : DType::kInt64);
  }

  // The next part that spans the axes from `axis` on.
  void Write(Response& response, int axis, bool with_key) {
    if (with_key) response.json.Key(key_.data(), static_cast<unsigned>(key_.size()));
    if (axis == values_.rank()) return WriteElement(response, next_++);
    response.json.StartArray();
    for (int64_t i = 0; i < values_.dim(axis); ++i) Write(response, axis + 1, false);
    response.json.EndArray();
  }

 private:
  void WriteElement(Response& response, int64_t i) const {
    switch (values_.dtype()) {
      case DType::kFloat32:
        return response.Real(values_.data<float>()[i]);
      case DType::kFloat64:
        return response.Real(values_.data<double>()[i]);
      case DType::kString:
        return response.Text(values_.data<std::string>()[i], is_binary_);
      case DType::kBool:
        return void(response.json.Bool(values_.data<bool>()[i]));
      case DType::kUInt64:
        return void(response.json.Uint64(values_.data<uint64_t>()[i]));
      default:
        return void(response.json.Int64(values_.data<int64_t>()[i]));
    }
  }

  std::string key_;
  bool is_binary_;
  Tensor values_;
  int64_t next_ = 0;
};

}  // namespace

std::string EncodeOutputs(const NamedTensors& outputs, bool as_rows, Charge& charge) {
  std::vector<Column> columns;
  for (const auto& [key, output] : outputs) {
    if (as_rows && (output.rank() == 0 || output.dim(0) != outputs[0].second.dim(0))) {
      Fail("the output '{}' has shape {}, which does not split into rows; send 'inputs' in place of 'instances'", key,
           output.shape().ToString());
    }
    columns.emplace_back(key, output, charge);
  }
  Response response(as_rows ? "predictions" : "outputs");
  const bool has_keys = columns.size() != 1;
  const int64_t rows = !as_rows ? 1 : outputs.empty() ? 0 : outputs[0].second.dim(0);
  if (as_rows) response.json.StartArray();
  for (int64_t row = 0; row < rows; ++row) {
    if (has_keys) response.json.StartObject();
    for (Column& column : columns) column.Write(response, as_rows ? 1 : 0, has_keys);
    if (has_keys) response.json.EndObject();
  }
  if (as_rows) response.json.EndArray();
  return response.Finish();
}

std::string EncodeResults(const pb::ClassificationResult& result) {
  Response response("results");
  response.json.StartArray();
  for (const pb::ClassificationResult::Classes& row : result.classifications()) {
    response.json.StartArray();
    for (const pb::ClassificationResult::Class& each : row.classes()) {
      response.json.StartArray();
      response.Text(each.label(), false);
      response.Real(each.score());
      response.json.EndArray();
    }
    response.json.EndArray();
  }
  response.json.EndArray();
  return response.Finish();
}

std::string EncodeResults(const pb::RegressionResult& result) {
  Response response("results");
  response.json.StartArray();
  for (const pb::RegressionResult::Regression& each : result.regressions()) response.Real(each.value());
  response.json.EndArray();
  return response.Finish();
}

std::string EncodeError(const Status& status) {
  Response response("error");
  response.Text(status.error_message(), false);
  return response.Finish();
}

std::string EncodeMessage(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = options.always_print_primitive_fields = options.preserve_proto_field_names = true;
  std::string text;
  if (!MessageToJsonString(message, &text, options).ok())
    Fail(Status::INTERNAL, "a {} cannot be written as JSON", message.GetTypeName());
  return text;
}

}  // namespace tfmini::serve
