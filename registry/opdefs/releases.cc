#include "registry/opdefs/releases.h"

#include <algorithm>
#include <map>

#include "core/errors.h"
#include "registry/opdefs/complete_attrs.h"
#include "registry/opdefs/notes.h"
#include "registry/opdefs/op_table.h"

namespace tfmini {
namespace {

constexpr size_t kEvidenceForEachEnd = 3;
constexpr int kNewest = ReleaseSpan().last;

// The first and the last release in the gap after each of kReleases.
constexpr std::array<std::string_view, kNewest> kGapFirst = {"1.2", "1.4", "1.6", "1.11", "1.15"};
constexpr std::array<std::string_view, kNewest> kGapLast = {"1.2", "1.4", "1.9", "1.13", "2.18"};

// The tightest limit on one side so far, and a few of the facts that set it.
struct Limit {
  int release;
  std::vector<std::string> facts;

  void Set(int tighter, std::string fact) {
    if (tighter != release) facts.clear();
    release = tighter;
    if (facts.size() < kEvidenceForEachEnd && std::ranges::count(facts, fact) == 0) facts.push_back(std::move(fact));
  }
};

// The releases whose signature of the op takes as many inputs as the node has, and has no attr that it must not lack.
ReleaseSpan SignatureSpan(const NodeDef& node, const std::vector<TableOp>& variants, const TableOp*& chosen) {
  chosen = &variants.front();
  const ReleaseSpan whole = {variants.back().releases.first, variants.front().releases.last};
  if (variants.size() == 1) return whole;
  const auto count = std::ranges::count_if(node.inputs, [](const std::string& in) { return !in.starts_with('^'); });
  const std::vector<DType> any_types(count, DType::kInvalid);
  ReleaseSpan span = {kNewest + 1, -1};
  for (const TableOp& variant : variants) {
    if (!Fits(variant.def, any_types, node.attrs)) continue;
    if (span.last < 0) chosen = &variant;
    span = {std::min(span.first, variant.releases.first), std::max(span.last, variant.releases.last)};
  }
  return span.last < 0 ? whole : span;
}

class Judge {
 public:
  void See(const NodeDef& node) {
    auto [known, is_new] = ops_.try_emplace(node.op);
    if (is_new) known->second = ReadTableOp(node.op);
    const std::vector<TableOp>& variants = known->second;
    if (variants.empty()) return;
    const TableOp* op = nullptr;
    ReleaseSpan span = SignatureSpan(node, variants, op);
    // The oldest release does not list its internal ops.
    if (node.op.starts_with('_') && span.first == 1) span.first = 0;
    Narrow(span, [&] { return fmt::format("op {}{}", node.op, variants.size() > 1 ? " with this signature" : ""); });
    for (size_t i = 0; i < op->def.attrs.size(); ++i) {
      const std::string& attr = op->def.attrs[i].name;
      ReleaseSpan own = op->attr_releases[i];
      if (own.first == op->releases.first) own.first = 0;
      if (own.last == op->releases.last) own.last = kNewest;
      if (node.attrs.Has(attr)) Narrow(own, [&] { return fmt::format("attr '{}' of {}", attr, node.op); });
    }
    SeeMissingAttrs(node, *op);
  }

  ReleaseRange Verdict() const {
    // The two ends may cross by one: the writer then lies in the gap between them.
    const auto agrees = [this](const Limit& newest) { return newest.release + 1 >= oldest_.release; };
    // Graphs that tools have pieced together lack attrs for other reasons, so that evidence yields to the rest.
    const Limit& newest = agrees(unaware_) && unaware_.release < newest_.release ? unaware_ : newest_;
    ReleaseRange range = {.evidence = oldest_.facts};
    range.evidence.insert(range.evidence.end(), newest.facts.begin(), newest.facts.end());
    if (oldest_.release > 0) range.oldest = kGapFirst[oldest_.release - 1];
    if (!agrees(newest)) {
      range.evidence.emplace_back("no release has all of these, so more than one had a hand in the graph");
    } else if (newest.release < kNewest) {
      range.newest = kGapLast[newest.release];
    }
    return range;
  }

 private:
  // A node that spells out a default was not stripped, so its writer did not know the attrs that it lacks.
  void SeeMissingAttrs(const NodeDef& node, const TableOp& op) {
    const auto is_spelt_out = [&node](const AttrDef& attr) {
      const Attr* value = node.attrs.Find(attr.name);
      return value != nullptr && attr.kind != Attr::Kind::kType && attr.default_value == *value;
    };
    if (std::ranges::none_of(op.def.attrs, is_spelt_out)) return;
    for (size_t i = 0; i < op.def.attrs.size(); ++i) {
      const std::string& attr = op.def.attrs[i].name;
      const int first = op.attr_releases[i].first;
      if (first == op.releases.first || first - 1 > unaware_.release || node.attrs.Has(attr)) continue;
      unaware_.Set(first - 1, fmt::format("{} has its defaults spelt out, but lacks the attr '{}' of {}", node.op, attr,
                                          kReleases[first]));
    }
  }

  template <class Subject>
  void Narrow(ReleaseSpan span, const Subject& subject) {
    const auto wanted = [](const Limit& limit, int release) {
      return release != limit.release || limit.facts.size() < kEvidenceForEachEnd;
    };
    if (span.first >= std::max(oldest_.release, 1) && wanted(oldest_, span.first)) {
      oldest_.Set(span.first, fmt::format("{} is in {} but not in {}", subject(), kReleases[span.first],
                                          kReleases[span.first - 1]));
    }
    if (span.last <= std::min(newest_.release, kNewest - 1) && wanted(newest_, span.last)) {
      newest_.Set(span.last,
                  fmt::format("{} is in {} but not in {}", subject(), kReleases[span.last], kReleases[span.last + 1]));
    }
  }

  std::map<std::string_view, std::vector<TableOp>> ops_;
  Limit oldest_{0};
  Limit newest_{kNewest};
  Limit unaware_{kNewest};  // The newest release, by the attrs that nodes lack.
};

// Nodes differ between releases where `attr` has an element other than `harmless`.
struct Difference {
  std::string_view op;
  std::string_view attr;
  int64_t harmless;
  std::string_view text;
};
constexpr Difference kDifferences[] = {
    {"DepthwiseConv2dNative", "dilations", 1,
     "on a CPU, TensorFlow 1.5 to 1.14 ignore attr 'dilations'; tfmini applies it, as 2.19 does"},
    {"ResizeNearestNeighbor", "align_corners", 0,
     "with align_corners, TensorFlow 1.1 floors the source index; tfmini rounds it, as 1.3 and later do"},
};

}  // namespace

ReleaseRange JudgeReleases(const GraphDef& graph) {
  Judge judge;
  ForEachNode(graph, [&](const NodeDef& node, const std::string& /*prefix*/) {
    if (!graph.functions.contains(node.op)) judge.See(node);
  });
  return judge.Verdict();
}

std::vector<Finding> ReleaseDifferences(const GraphDef& graph) {
  Notes notes;
  ForEachNode(graph, [&notes](const NodeDef& node, const std::string& /*prefix*/) {
    for (const Difference& row : kDifferences) {
      const Attr* attr = node.op == row.op ? node.attrs.Find(row.attr) : nullptr;
      if (attr != nullptr && std::ranges::count(attr->ints, row.harmless) < std::ssize(attr->ints)) {
        notes.Warn(node.op, node.name, row.text);
      }
    }
  });
  return notes.warnings();
}

}  // namespace tfmini
