// Tokenising the strings of a batch on all threads.
#pragma once

#include "extensions/common/kernels.h"

namespace tfmini::extension {

struct Token {
  int64_t id;
  int64_t begin;  // In the string that it came from.
  int64_t end;
  size_t text_end;  // In its list's text.
};

// The tokens of some rows in a row.
class TokenList {
 public:
  explicit TokenList(const Context& context) : growth_(context) {}

  void Add(std::string_view text, int64_t begin, int64_t end, int64_t id = 0) {
    growth_.Add(sizeof(Token) + text.size());
    text_ += text;
    tokens_.push_back({id, begin, end, text_.size()});
  }
  // Makes the last token longer.
  void Extend(std::string_view text, int64_t end) {
    growth_.Add(text.size());
    text_ += text;
    tokens_.back().end = end;
    tokens_.back().text_end = text_.size();
  }
  size_t size() const { return tokens_.size(); }
  void Truncate(size_t count) {
    tokens_.resize(count);
    text_.resize(count == 0 ? 0 : tokens_.back().text_end);
  }
  // For a string that gives several rows. Its last one ends by itself.
  void EndRow() { row_ends_.push_back(std::ssize(tokens_)); }

 private:
  friend class TokenRows;
  Growth growth_;
  std::string text_;
  std::vector<Token> tokens_;
  Integers row_ends_;
};

class TokenRows {
 public:
  // Calls tokenize(i, list) for each text. `cost` is about the cycles for a byte.
  TokenRows(Context& context, const Texts& texts, double cost,
            const std::function<void(int64_t, TokenList&)>& tokenize);

  // Each sets an output.
  void PutTexts(int64_t output) const;
  void PutTexts(int64_t output, const Dims& shape) const;
  void Put(int64_t output, int64_t Token::*field) const;
  void PutOffsets(int64_t first_output) const;
  void PutRowSplits(int64_t output) const { PutIntegers(context_, output, splits_); }
  void PutRowLengths(int64_t output) const;

 private:
  Context& context_;
  std::vector<TokenList> lists_;
  Integers splits_ = {0};
};

// Sets output 0 to one string for each row of the ids in input `values`, whose row splits are the next input.
void Detokenize(Context& context, int64_t values,
                const std::function<void(int64_t id, bool is_first, std::string&)>& append);

}  // namespace tfmini::extension
