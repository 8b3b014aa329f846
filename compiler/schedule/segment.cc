#include "compiler/schedule/segment.h"

#include <algorithm>
#include <span>

#include "compiler/place/origins.h"
#include "compiler/schedule/accesses.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

using Kind = Instruction::Kind;

// A replay takes three launches: for the inputs, the graph and the outputs.
constexpr int kFewestDeviceSteps = 3;

// One instruction, a branch or a loop. A segment takes all of it or none.
struct Item {
  int32_t begin;
  int32_t end;
  int device_steps = 0;
  int32_t awaited_download = -1;
  bool is_barred = false;
  bool reads_fed_numbers = false;
};

class SegmentFinder {
 public:
  SegmentFinder(const Graph& graph, const Program& program)
      : graph_(graph),
        instructions_(program.instructions),
        origins_(graph),
        accesses_(graph, program),
        loop_ends_(instructions_.size()) {}

  std::vector<Segment> Find() {
    const auto count = static_cast<int32_t>(instructions_.size());
    sequences_.push_back({0, count, false});
    for (int32_t at = 0; at < count; ++at) {
      if (instructions_[at].kind != Kind::kRepeat) continue;
      loop_ends_[instructions_[at].argument] = at + 1;
      sequences_.push_back({instructions_[at].argument, at, true});
    }
    while (!sequences_.empty()) {
      const Sequence sequence = sequences_.back();
      sequences_.pop_back();
      Cover(sequence);
    }
    std::ranges::sort(segments_, {}, &Segment::begin);
    return std::move(segments_);
  }

 private:
  // The program, a loop's body, or a branch in one of them.
  struct Sequence {
    int32_t begin;
    int32_t end;
    bool in_loop;
  };

  bool StartsLoop(int32_t at, const Sequence& within) const {
    return loop_ends_[at] > 0 && loop_ends_[at] <= within.end;
  }

  Item ItemAt(int32_t begin, const Sequence& within) const {
    Item item{begin, instructions_[begin].kind == Kind::kSkip ? instructions_[begin].argument : begin + 1};
    if (StartsLoop(begin, within)) item.end = loop_ends_[begin];
    int32_t inner_loop_end = 0;
    for (int32_t at = begin; at < item.end; ++at) {
      if (StartsLoop(at, within)) inner_loop_end = std::max(inner_loop_end, loop_ends_[at]);
      item.awaited_download = std::max(item.awaited_download, accesses_.AwaitedDownload(at));
      const NodeId id = instructions_[at].node;
      if (id < 0) continue;
      const Node& node = graph_[id];
      item.device_steps += node.on_device ? 1 : 0;
      item.reads_fed_numbers |= origins_.Of(id) == Origin::kFed;
      item.is_barred |= !IsRepeatable(node) || (origins_.Of(id) == Origin::kData && !node.on_device);
      // It would need a recording for each iteration.
      item.is_barred |= within.in_loop && at >= inner_loop_end && origins_.Varies(id);
    }
    item.is_barred |= item.awaited_download >= begin;
    return item;
  }

  void Cover(const Sequence& sequence) {
    std::vector<Item> items;
    for (int32_t at = sequence.begin; at < sequence.end; at = items.back().end) items.push_back(ItemAt(at, sequence));
    std::vector<std::span<Item>> candidates = {items};
    while (!candidates.empty()) {
      const std::span<Item> candidate = candidates.back();
      candidates.pop_back();
      for (std::span<Item> part : Split(candidate)) {
        int device_steps = 0;
        for (const Item& item : part) device_steps += item.device_steps;
        if (device_steps < kFewestDeviceSteps) continue;
        part = Trimmed(part);
        if (BarSharedObjects(part)) {
          candidates.push_back(part);
        } else {
          segments_.push_back(accesses_.Boundary(part.front().begin, part.back().end));
        }
      }
    }
    for (const Item& item : items) {
      if (!item.is_barred || item.device_steps < kFewestDeviceSteps || StartsLoop(item.begin, sequence)) continue;
      sequences_.push_back({item.begin + 1, item.end, sequence.in_loop});
    }
  }

  // Around the barred items, and ahead of each that needs a download from its own part.
  static std::vector<std::span<Item>> Split(std::span<Item> items) {
    std::vector<std::span<Item>> parts;
    auto first = items.begin();
    for (auto item = first; item != items.end(); ++item) {
      if (!item->is_barred && item->awaited_download < first->begin) continue;
      parts.emplace_back(first, item);
      first = item->is_barred ? item + 1 : item;
    }
    parts.emplace_back(first, items.end());
    return parts;
  }

  // Work on fed numbers stays outside where it can, so that a recording does not depend on their values.
  static std::span<Item> Trimmed(std::span<Item> items) {
    const auto uses_device = [](const Item& item) { return item.device_steps > 0; };
    auto first = std::ranges::find_if(items, uses_device);
    auto last = std::find_if(items.rbegin(), items.rend(), uses_device).base();
    while (first != items.begin() && !first[-1].reads_fed_numbers) --first;
    while (last != items.end() && !last->reads_fed_numbers) ++last;
    return {first, last};
  }

  // A replay makes and changes no object on the host.
  bool BarSharedObjects(std::span<Item> items) const {
    for (Item& item : items) {
      for (int32_t at = item.begin; at < item.end; ++at) {
        item.is_barred |= accesses_.SharesObject(at, items.front().begin, items.back().end);
      }
    }
    return std::ranges::any_of(items, &Item::is_barred);
  }

  const Graph& graph_;
  const std::vector<Instruction>& instructions_;
  Origins origins_;
  Accesses accesses_;
  std::vector<int32_t> loop_ends_;  // By the instruction that starts a loop; 0 for the others.
  std::vector<Sequence> sequences_;
  std::vector<Segment> segments_;
};

}  // namespace

std::vector<Segment> MarkSegments(const Graph& graph, Program& program) {
  std::vector<Segment> segments = SegmentFinder(graph, program).Find();
  const auto count = static_cast<int32_t>(program.instructions.size());
  // For each old position, the new one of its marker, if it has one, and of the instruction itself.
  std::vector<int32_t> entries;
  std::vector<int32_t> positions;
  std::vector<Instruction> marked;
  for (int32_t at = 0, next = 0; at <= count; ++at) {
    entries.push_back(static_cast<int32_t>(marked.size()));
    if (next < std::ssize(segments) && segments[next].begin == at) {
      marked.push_back({.kind = Kind::kSegment, .argument = next++});
    }
    positions.push_back(static_cast<int32_t>(marked.size()));
    if (at < count) marked.push_back(program.instructions[at]);
  }
  for (Instruction& instruction : marked) {
    if (instruction.kind == Kind::kSkip) instruction.argument = entries[instruction.argument];
    if (instruction.kind == Kind::kRepeat) instruction.argument = positions[instruction.argument];
  }
  for (Segment& segment : segments) {
    for (int32_t at = positions[segment.begin]; at < entries[segment.end]; ++at) {
      Instruction& instruction = marked[at];
      if (instruction.kind == Kind::kKernel && graph[instruction.node].op == op::kCopyToHost)
        instruction.kind = Kind::kDownload;
    }
    segment.begin = positions[segment.begin];
    segment.end = entries[segment.end];
  }
  program.instructions = std::move(marked);
  return segments;
}

}  // namespace tfmini
