#include "extensions/text/tokens.h"

#include <algorithm>

namespace tfmini::extension {

TokenRows::TokenRows(Context& context, const Texts& texts, double cost,
                     const std::function<void(int64_t, TokenList&)>& tokenize)
    : context_(context) {
  constexpr size_t kBytesOfList = 1024;
  Integers bounds = {0};
  size_t bytes = 0;
  for (int64_t i = 0; i < std::ssize(texts); ++i) {
    bytes += texts[i].size() + 1;
    if (bytes < kBytesOfList && i + 1 < std::ssize(texts)) continue;
    bounds.push_back(i + 1);
    bytes = 0;
  }
  lists_.assign(bounds.size() - 1, TokenList(context));
  context.ParallelFor(std::ssize(lists_), cost * kBytesOfList, [&](int64_t begin, int64_t end) {
    for (int64_t index = begin; index < end; ++index) {
      context.ThrowIfStopped();
      TokenList list(context);  // Not in place, where it would share a cache line with another thread's.
      for (int64_t i = bounds[index]; i < bounds[index + 1]; ++i) {
        tokenize(i, list);
        list.EndRow();
      }
      lists_[index] = std::move(list);
    }
  });
  for (const TokenList& list : lists_) {
    const int64_t first = splits_.back();
    for (const int64_t end : list.row_ends_) splits_.push_back(first + end);
  }
}

void TokenRows::PutTexts(int64_t output) const { PutTexts(output, {splits_.back()}); }

void TokenRows::PutTexts(int64_t output, const Dims& shape) const {
  const OutputTensor tensor = context_.Allocate(output, shape);
  int64_t index = 0;
  for (const TokenList& list : lists_) {
    size_t begin = 0;
    for (const Token& token : list.tokens_) {
      context_.SetString(tensor, index++, list.text_.data() + begin, token.text_end - begin);
      begin = token.text_end;
    }
  }
}

void TokenRows::Put(int64_t output, int64_t Token::*field) const {
  Integers values;
  values.reserve(splits_.back());
  for (const TokenList& list : lists_) {
    for (const Token& token : list.tokens_) values.push_back(token.*field);
  }
  PutIntegers(context_, output, values);
}

void TokenRows::PutOffsets(int64_t first_output) const {
  Put(first_output, &Token::begin);
  Put(first_output + 1, &Token::end);
}

void TokenRows::PutRowLengths(int64_t output) const {
  Integers lengths(splits_.size() - 1);
  for (size_t row = 0; row < lengths.size(); ++row) lengths[row] = splits_[row + 1] - splits_[row];
  PutIntegers(context_, output, lengths);
}

void Detokenize(Context& context, int64_t values, const std::function<void(int64_t, bool, std::string&)>& append) {
  const Integers ids = IntegersOf(context, values);
  const Integers splits = RowSplitsOf(context, values + 1, ids.size());
  std::vector<std::string> texts(splits.size() - 1);
  Growth growth(context);
  for (size_t row = 0; row < texts.size(); ++row) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      const size_t before = texts[row].size();
      append(ids[i], i == splits[row], texts[row]);
      growth.Add(texts[row].size() - before);
    }
  }
  PutTexts(context, 0, texts);
}

}  // namespace tfmini::extension
