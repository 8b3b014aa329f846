#include "importers/message_file.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/message.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>
#include <set>

#include "core/errors.h"
#include "core/text_encoding.h"
#include "core/work.h"
#include "importers/gzip.h"
#include "importers/wire.h"

namespace tfmini {
namespace {

constexpr int kMaxGzipLayers = 2;  // A server may pack what is packed already.
constexpr size_t kSniffedBytes = 1 << 16;
constexpr size_t kMaxWarnings = 20;

// Keeps what the text parser would log.
class Complaints : public google::protobuf::io::ErrorCollector {
 public:
  explicit Complaints(std::vector<std::string>& warnings) : warnings_(warnings) {}

  void AddError(int line, int column, const std::string& message) override {
    if (error_.empty()) error_ = fmt::format("line {}, column {}: {}", line + 1, column + 1, Plain(message));
  }
  void AddWarning(int line, int /*column*/, const std::string& message) override {
    if (seen_.size() < kMaxWarnings && seen_.insert(message).second) {
      warnings_.push_back(fmt::format("line {}: {} It was skipped.", line + 1, Plain(message)));
    }
  }
  const std::string& error() const { return error_; }

 private:
  // Without our package's name, and without the megabytes of a quoted weight.
  static std::string Plain(std::string_view full) {
    constexpr std::string_view kPackage = "tfmini.pb.";
    std::string message(full.substr(0, 300));
    if (const size_t at = message.find(kPackage); at != std::string::npos) message.erase(at, kPackage.size());
    return message;
  }

  std::vector<std::string>& warnings_;
  std::set<std::string> seen_;
  std::string error_;
};

// The position after the comment, string or single character at `at`.
size_t SkipToken(std::string_view text, size_t at) {
  const char first = text[at++];
  if (first == '#') return std::min(text.find('\n', at), text.size());
  if (first != '"' && first != '\'') return at;
  while (at < text.size() && text[at] != first && text[at] != '\n') at += text[at] == '\\' ? 2 : 1;
  return at + 1;
}

// Turns each "[type.googleapis.com/a.B]" into the field name "a_B", in the same columns. See pb::Any.
FileBytes WithPlainTypeNames(const FileBytes& file) {
  constexpr std::string_view kOpening = "[type.googleapis.com/";
  const std::string_view text = file.bytes;
  if (text.find(kOpening) == std::string_view::npos) return file;
  auto plain = std::make_shared<std::string>(text);
  for (size_t at = 0; at < text.size(); at = SkipToken(text, at)) {
    if (!text.substr(at).starts_with(kOpening)) continue;
    const size_t end = text.find_first_of("]\n", at);
    if (end == std::string_view::npos || text[end] != ']') break;
    std::fill_n(plain->data() + at, kOpening.size(), ' ');
    std::replace(plain->data() + at, plain->data() + end, '.', '_');
    (*plain)[end] = ' ';
    at = end;
  }
  return {*plain, plain};
}

// How many bytes the last field of a message lacks.
uint64_t MissingBytes(std::string_view bytes) {
  uint64_t missing = 0;
  while (const std::optional<WireField> field = TakeField(bytes)) missing = field->missing;
  return missing;
}

bool ParseNested(std::string_view bytes, uint64_t nesting, google::protobuf::Message& message) {
  if (bytes.size() >= INT_MAX) return false;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  input.SetRecursionLimit(static_cast<int>(nesting));
  return message.ParseFromCodedStream(&input) && input.ConsumedEntireMessage();
}

[[noreturn]] void FailTooDeep() { FailPastLimit(&Limits::nesting, "its messages nest too deep: their depth"); }

bool IsForeign(std::string_view head) {
  return BinaryKind(head) == FileKind::kOther && !LooksLikeText(head) && !DescribeForeign(head).empty();
}

}  // namespace

MessageFile::MessageFile(FileBytes file) : file_(std::move(file)) {
  Unpack();
  kind_ = BinaryKind(file_.bytes);
  if (kind_ != FileKind::kOther) return;
  file_ = DecodeText(std::move(file_));
  kind_ = TextKind(file_.bytes);
  text_ = kind_ != FileKind::kOther;
}

void MessageFile::Unpack() {
  for (int layer = 0; layer < kMaxGzipLayers && IsGzip(file_.bytes); ++layer) {
    gzipped_ = true;
    // A large file of another kind is refused by its first bytes.
    FileBytes head = GunzipHead(file_.bytes, kSniffedBytes);
    const bool is_whole = head.bytes.size() < std::min<uint64_t>(kSniffedBytes, CurrentLimits().unpacked_bytes);
    file_ = is_whole || IsForeign(head.bytes) ? std::move(head) : Gunzip(file_.bytes);
  }
}

std::string MessageFile::Format() const {
  return fmt::format("{}{}{}", text_ ? "text " : "", KindName(kind_), gzipped_ ? ", gzipped" : "");
}

LargeContents MessageFile::Parse(google::protobuf::Message& message, std::vector<std::string>& warnings) const {
  if (file_.bytes.size() >= INT_MAX) {
    Fail(ErrorCode::kResourceExhausted, "it has {} bytes, but a {} holds less than 2 GiB", file_.bytes.size(),
         KindName(kind_));
  }
  if (!text_) return ParseBinary(message);
  ParseText(message, warnings);
  return {};
}

LargeContents MessageFile::ParseBinary(google::protobuf::Message& message) const {
  LargeContents contents;
  const std::string slim = WithoutLargeContents(file_, kind_, contents);
  if (ParseNested(slim, CurrentLimits().nesting, message)) return contents;
  const std::string_view bytes = file_.bytes;
  if (const uint64_t missing = MissingBytes(bytes); missing > 0) {
    Fail(ErrorCode::kInvalidModel,
         "the {} is cut off (truncated) or damaged: it ends after {} bytes, at least {} too early; download or copy it "
         "again",
         KindName(kind_), bytes.size(), missing);
  }
  if (ParseNested(slim, kDeepestNesting, message)) FailTooDeep();
  Fail(ErrorCode::kInvalidModel,
       "the {} is damaged, cut off (truncated) or nested more than {} deep; download or copy it again, as a binary "
       "file",
       KindName(kind_), kDeepestNesting);
}

void MessageFile::ParseText(google::protobuf::Message& message, std::vector<std::string>& warnings) const {
  const FileBytes text = kind_ == FileKind::kGraphDef ? file_ : WithPlainTypeNames(file_);
  google::protobuf::io::ArrayInputStream input(text.bytes.data(), static_cast<int>(text.bytes.size()));
  Complaints complaints(warnings);
  google::protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaints);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(static_cast<int>(CurrentLimits().nesting));
  if (!parser.Parse(&input, &message)) {
    if (complaints.error().find("Message is too deep") != std::string::npos) FailTooDeep();
    Fail(ErrorCode::kInvalidModel, "the text {} has a syntax error, or is cut off, at {}", KindName(kind_),
         complaints.error());
  }
}

void MessageFile::Refuse(std::string_view wanted) const {
  std::string what(DescribeForeign(file_.bytes));
  if (kind_ == FileKind::kOpList) {
    what = "it is an OpList, which defines ops; name the model, and give this file with LoadOptions::op_lists";
  } else if (kind_ != FileKind::kOther) {
    what = fmt::format("it is a {}", KindName(kind_));
  } else if (what.empty() && LooksLikeText(file_.bytes)) {
    what = "it is text, but no GraphDef, MetaGraph, SavedModel or OpList starts as it does";
  } else if (what.empty()) {
    what =
        fmt::format("its {} bytes hold no graph with nodes; it is of an unknown kind, damaged or cut off (truncated)",
                    file_.bytes.size());
  }
  Fail(ErrorCode::kInvalidModel, "not {}: {}{}", wanted, gzipped_ ? "once gunzipped, " : "", what);
}

}  // namespace tfmini
