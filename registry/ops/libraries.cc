#include "registry/ops/libraries.h"

#include <algorithm>

#include "registry/opdefs/op_table.h"

namespace tfmini {
namespace {

struct Library {
  std::string_view name;
  std::string_view prefixes;  // Of its ops' names, with spaces between them.
  std::string_view extension = {};
};

constexpr Library kLibraries[] = {
    {"the Python program that made the graph", "PyFunc EagerPyFunc"},
    {"TensorFlow Addons", "Addons>"},
    {"tensorflow_text, which needs the package tfmini-text",
     "TFText> TFSentencepiece CaseFoldUTF8 ConstrainedSequence FastBertNormalize FastWordpiece FindSourceOffsets "
     "MaxSpanningTree NormalizeUTF8 PhraseTokenize RegexSplitWithOffsets RougeL SentenceFragments Sentencepiece "
     "SplitMergeTokenize TokenizerFromLogits UnicodeScriptTokenize WhitespaceTokenize WordpieceTokenize",
     "text"},
    {"TensorFlow Decision Forests, which needs the package tfmini-trees", "SimpleML", "trees"},
    {"TensorFlow's boosted trees, which need the package tfmini-trees", "BoostedTrees IsBoostedTrees", "trees"},
    {"TensorFlow I/O", "IO>"},
    {"TensorFlow Recommenders Addons", "TFRA>"},
    {"TensorFlow Quantum", "Tfq"},
    {"TensorFlow Compression",
     "RangeDecode RangeEncode UnboundedIndexRange EntropyDecode EntropyEncode CreateRange PmfToQuantizedCdf"},
    {"ScaNN", "Scann"},
    {"KerasCV", "KerasCV"},
    {"Horovod", "Horovod"},
    {"DeePMD-kit", "ProdEnvMat ProdForce ProdVirial DescrptSe TabulateFusion"},
};

bool StartsWithAny(std::string_view op, std::string_view prefixes) {
  while (!prefixes.empty()) {
    const std::string_view prefix = prefixes.substr(0, prefixes.find(' '));
    if (op.starts_with(prefix)) return true;
    prefixes.remove_prefix(std::min(prefix.size() + 1, prefixes.size()));
  }
  return false;
}

}  // namespace

std::string_view ExtensionOf(std::string_view op) {
  for (const Library& library : kLibraries) {
    if (!library.extension.empty() && StartsWithAny(op, library.prefixes)) return library.extension;
  }
  return {};
}

std::string_view LibraryOf(std::string_view op) {
  for (const Library& library : kLibraries) {
    if (StartsWithAny(op, library.prefixes)) return library.name;
  }
  return ReadTableOp(op).empty() ? "a library of custom ops" : "TensorFlow";
}

}  // namespace tfmini
