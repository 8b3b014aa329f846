// SentencePiece's ways to split a normalised text.
#pragma once

#include "extensions/text/piece_model.h"

namespace tfmini::extension {

struct Splitting {
  struct Part {
    int32_t id;
    size_t end;
  };
  std::vector<Part> parts;
  float score = 0;
};

Splitting BestSplitting(const PieceModel& model, std::string_view text);
// At most `count`, the best first. Throws unless it is a unigram model.
std::vector<Splitting> BestSplittings(const PieceModel& model, std::string_view text, int count, Growth& growth);
// Among the `count` best, or among all if it is negative. `alpha` sharpens the scores, or is BPE's dropout.
Splitting RandomSplitting(const PieceModel& model, std::string_view text, int count, float alpha, Growth& growth);

}  // namespace tfmini::extension
