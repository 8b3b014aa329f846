#include "serve/json_document.h"

#include <rapidjson/error/en.h>

#include "cli/text.h"
#include "serve/errors.h"

namespace tfmini::serve {
namespace {

// Passes the reader's events on to a document.
class Bounded : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Bounded> {
 public:
  Bounded(rapidjson::Document& document, Charge& charge) : document_(document), charge_(charge) {}

  bool Null() { return Count().Null(); }
  bool Bool(bool value) { return Count().Bool(value); }
  bool String(const char* text, unsigned length, bool copies) { return Count().String(text, length, copies); }
  bool StartObject() { return Enter().StartObject(); }
  bool StartArray() { return Enter().StartArray(); }
  bool EndObject(unsigned count) { return Leave().EndObject(count); }
  bool EndArray(unsigned count) { return Leave().EndArray(count); }

  // RapidJSON's own conversion is not exact.
  bool RawNumber(const char* digits, unsigned length, bool /*copies*/) {
    const std::string_view text(digits, length);
    if (text.find('.') == std::string_view::npos) {
      if (const std::optional<int64_t> value = cli::ParseNumber<int64_t>(text)) return Count().Int64(*value);
      if (const std::optional<uint64_t> value = cli::ParseNumber<uint64_t>(text)) return Count().Uint64(*value);
    }
    const std::optional<double> value = cli::ParseNumber<double>(text);
    if (!value) Fail("the number {} is out of range", text);
    return Count().Double(*value);
  }

 private:
  rapidjson::Document& Count() {
    constexpr int kStep = 1024;
    // A value lies on the parser's stack, which grows by half, and then in the document.
    if (values_++ % kStep == 0) charge_.Add(kStep, 3 * sizeof(rapidjson::Value));
    return document_;
  }
  rapidjson::Document& Enter() {
    constexpr int kDeepest = 64;
    if (++depth_ > kDeepest) Fail("the JSON is nested more than {} deep", kDeepest);
    return Count();
  }
  rapidjson::Document& Leave() {
    --depth_;
    return document_;
  }

  rapidjson::Document& document_;
  Charge& charge_;
  int64_t values_ = 0;
  int depth_ = 0;
};

}  // namespace

void ParseJson(std::string& text, Charge& charge, rapidjson::Document& document) {
  if (text.find('\0') != std::string::npos) Fail("the body is UTF-16 or binary, but must be JSON in UTF-8");
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr unsigned kFlags =
      rapidjson::kParseInsituFlag | rapidjson::kParseNanAndInfFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::InsituStringStream stream(&text[text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0]);
  auto generate = [&](rapidjson::Document& target) {
    Bounded handler(target, charge);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, handler);
    if (result.IsError()) Fail("the body is no JSON, at byte {}: {}", result.Offset(), GetParseError_En(result.Code()));
    return true;
  };
  if (!document.Populate(generate).IsObject()) Fail("the body must be a JSON object");
}

}  // namespace tfmini::serve
