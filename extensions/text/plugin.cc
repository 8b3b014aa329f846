// The ops of tensorflow_text.
#include "extensions/text/ops.h"

TFMINI_PLUGIN(api, context) {
  using namespace tfmini::extension;
  Context(api, context).Guard([&] {
    Ops ops;
    for (const auto add :
         {AddNormalizers, AddSplitters, AddRegexSplitter, AddSentenceBreakers, AddWordpiece, AddFastWordpiece,
          AddSentencePiece, AddFastSentencePiece, AddPhrases, AddRaggedOps, AddSpanTags, AddDecoders}) {
      add(ops);
    }
    for (const Op& op : ops) op(api, context);
  });
}
