#pragma once

#include "extensions/common/kernels.h"

namespace tfmini::extension {

inline const std::string kSplitsAttr = "Tsplits: {int32, int64} = DT_INT64;";

void AddNormalizers(Ops& ops);
void AddSplitters(Ops& ops);
void AddRegexSplitter(Ops& ops);
void AddSentenceBreakers(Ops& ops);
void AddWordpiece(Ops& ops);
void AddFastWordpiece(Ops& ops);
void AddSentencePiece(Ops& ops);
void AddFastSentencePiece(Ops& ops);
void AddPhrases(Ops& ops);
void AddRaggedOps(Ops& ops);
void AddSpanTags(Ops& ops);
void AddDecoders(Ops& ops);

}  // namespace tfmini::extension
