#include "compiler/schedule/program.h"

#include <algorithm>
#include <iterator>

#include "compiler/schedule/schedule.h"

namespace tfmini {
namespace {

using Kind = Instruction::Kind;

// It shares the slot of its input.
bool IsAlias(const Node& node) { return node.op->Has(kAlias); }

template <class T, class Values>
Range Append(std::vector<T>& list, const Values& values) {
  const Range range{static_cast<uint32_t>(list.size()), static_cast<uint32_t>(values.size())};
  list.insert(list.end(), values.begin(), values.end());
  return range;
}

// Emits the instructions in the schedule's order, then works out where each slot is last needed.
class ProgramWriter {
 public:
  explicit ProgramWriter(const Graph& graph)
      : graph_(graph), frames_(graph), guards_(graph, frames_), first_slots_(graph.size()), loops_(frames_.count()) {}

  Program Write() {
    AssignSlots();
    program_.flag_count = guards_.flag_count();
    for (const ScheduleItem item : Schedule(graph_, frames_, guards_)) {
      if (item.kind == ScheduleItem::Kind::kNode) EmitNode(item.id);
      if (item.kind == ScheduleItem::Kind::kLoopBegin) BeginLoop(item.id);
      if (item.kind == ScheduleItem::Kind::kLoopEnd) EndLoop(item.id);
    }
    EnterRegion(kAlways);
    for (const NodeId feed : graph_.feeds) program_.feeds.push_back(first_slots_[feed]);
    for (const Edge fetch : graph_.fetches) {
      program_.fetches.push_back({SlotOf(fetch), ConditionsOf(guards_.Live(fetch))});
      slots_[SlotOf(fetch)].kept = true;
    }
    PlanReleases();
    program_.slot_count = static_cast<Slot>(slots_.size());
    return std::move(program_);
  }

 private:
  struct SlotInfo {
    FrameId frame = kRootFrame;
    bool kept = false;     // No instruction releases it.
    int32_t written = -1;  // The instruction that fills it.
    int32_t last_use = -1;
  };
  struct Place {
    FrameId frame;
    int32_t region;  // The innermost kSkip over the instruction, or -1.
  };
  struct Region {
    GuardId guard;
    int32_t skip;
  };
  struct Loop {
    Slot first_carry = 0;  // One slot for each variable, which holds its value between iterations.
    int32_t first_flag = 0;
    int32_t head = 0;
    int32_t repeat = 0;
  };

  int32_t Here() const { return static_cast<int32_t>(program_.instructions.size()); }
  Slot SlotOf(Edge edge) const { return first_slots_[edge.node] + edge.port; }
  Range ConditionsOf(GuardId guard) { return Append(program_.conditions, guards_.Conditions(guard)); }

  Slot NewSlots(size_t count, FrameId frame, bool kept) {
    slots_.insert(slots_.end(), count, {frame, kept});
    return static_cast<Slot>(slots_.size() - count);
  }

  void AssignSlots() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (!graph_[id].is_const()) continue;
      program_.constants.push_back(id);
      first_slots_[id] = NewSlots(1, kRootFrame, true);
    }
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (node.is_const()) continue;
      first_slots_[id] = IsAlias(node) ? SlotOf(node.inputs[0])
                                       : NewSlots(node.types.size(), frames_.OfOutputs(id), node.op == op::kFeed);
    }
  }

  // Closes the regions that `guard` does not lie in, and opens one for the conditions that are left.
  void EnterRegion(GuardId guard) {
    while (!guards_.Implies(guard, regions_.back().guard)) {
      program_.instructions[regions_.back().skip].argument = Here();
      regions_.pop_back();
    }
    if (regions_.back().guard == guard) return;
    std::vector<Condition> untested;
    std::ranges::set_difference(guards_.Conditions(guard), guards_.Conditions(regions_.back().guard),
                                std::back_inserter(untested));
    places_.push_back({frame_, regions_.back().skip});
    regions_.push_back({guard, Here()});
    program_.instructions.push_back({.kind = Kind::kSkip, .conditions = Append(program_.conditions, untested)});
  }

  void Emit(GuardId guard, Instruction instruction, const std::vector<Slot>& inputs, size_t outputs) {
    EnterRegion(guard);
    std::vector<Operand> operands;
    operands.reserve(inputs.size());
    for (const Slot slot : inputs) operands.push_back({slot, false});
    instruction.operands = Append(program_.operands, operands);
    for (size_t i = 0; i < outputs; ++i) {
      SlotInfo& slot = slots_[instruction.output + i];
      slot.written = slot.last_use = Here();
    }
    places_.push_back({frame_, regions_.back().skip});
    program_.instructions.push_back(instruction);
  }

  void EmitNode(NodeId id) {
    const Node& node = graph_[id];
    if (node.is_const() || IsAlias(node) || node.op == op::kFeed || node.op == op::kNoOp || IsLoopMerge(graph_, node))
      return;
    std::vector<Slot> inputs;
    inputs.reserve(node.inputs.size());
    for (const Edge input : node.inputs) inputs.push_back(SlotOf(input));
    Instruction instruction{
        .kind = Kind::kKernel, .node = id, .argument = guards_.FlagOf(id), .output = first_slots_[id]};
    if (IsSwitch(node)) {
      instruction.kind = Kind::kSwitch;
    } else if (node.op == op::kExit) {
      instruction.kind = Kind::kMove;
    } else if (node.op == op::kMerge) {
      instruction.kind = Kind::kMerge;
      std::vector<Range> guards;
      for (const Edge input : node.inputs) guards.push_back(ConditionsOf(guards_.Live(input)));
      instruction.conditions = Append(program_.merge_guards, guards);
    } else {
      instruction.argument = static_cast<int32_t>(program_.steps.size());
      program_.steps.push_back({id, frames_[frame_].depth});
    }
    Emit(guards_.Running(id), instruction, inputs, node.types.size());
  }

  void Carry(FrameId frame, Edge LoopVariable::*value) {
    Slot carry = loops_[frame].first_carry;
    int32_t flag = loops_[frame].first_flag;
    for (const LoopVariable& variable : frames_[frame].variables) {
      const uint8_t input = graph_[variable.merge].inputs[0] == variable.*value ? 0 : 1;
      Emit(guards_.Live(variable.*value),
           {.kind = Kind::kMove, .flag_value = input, .node = variable.merge, .argument = flag++, .output = carry++},
           {SlotOf(variable.*value)}, 0);
    }
  }

  void BeginLoop(FrameId frame) {
    const std::vector<LoopVariable>& variables = frames_[frame].variables;
    Loop& loop = loops_[frame];
    Slot carry = loop.first_carry = NewSlots(variables.size(), frame_, true);
    int32_t flag = loop.first_flag = program_.flag_count;
    program_.flag_count += static_cast<int32_t>(variables.size());
    Carry(frame, &LoopVariable::first);
    EnterRegion(guards_.OfFrame(frame));
    frame_ = frame;
    loop.head = Here();
    for (const LoopVariable& variable : variables) {
      const NodeId merge = variable.merge;
      Emit(guards_.Running(merge),
           {.kind = Kind::kIterate, .node = merge, .argument = flag++, .output = first_slots_[merge]}, {carry++}, 2);
    }
  }

  void EndLoop(FrameId frame) {
    Loop& loop = loops_[frame];
    Carry(frame, &LoopVariable::next);
    std::vector<Slot> carries;
    for (size_t i = 0; i < frames_[frame].variables.size(); ++i)
      carries.push_back(loop.first_carry + static_cast<Slot>(i));
    Emit(guards_.OfFrame(frame), {.kind = Kind::kRepeat, .argument = loop.head}, carries, 0);
    loop.repeat = Here() - 1;
    frame_ = frames_[frame].parent;
    for (const NodeId exit : frames_[frame].exits) {
      Emit(guards_.Live({exit, 0}), {.kind = Kind::kRequire, .node = exit}, {first_slots_[exit]}, 0);
    }
  }

  void PlanReleases() {
    // A value from outside a loop is needed until that loop is over.
    for (int32_t at = 0; at < Here(); ++at) {
      for (const Operand operand : program_.instructions[at].operands.In(program_.operands)) {
        SlotInfo& slot = slots_[operand.slot];
        if (slot.kept) continue;
        const int depth = frames_[slot.frame].depth;
        const FrameId user = places_[at].frame;
        const int32_t until = frames_[user].depth > depth ? loops_[frames_.Ancestor(user, depth + 1)].repeat : at;
        slot.last_use = std::max(slot.last_use, until);
      }
    }
    std::vector<std::vector<Slot>> releases(Here());
    for (Slot index = 0; index < std::ssize(slots_); ++index) {
      const SlotInfo& slot = slots_[index];
      if (slot.kept || slot.last_use < 0) continue;
      releases[slot.last_use].push_back(index);
      for (int32_t skip = places_[slot.last_use].region; skip > slot.written; skip = places_[skip].region) {
        releases[skip].push_back(index);
      }
    }
    std::vector<int> mentions(slots_.size());
    for (int32_t at = 0; at < Here(); ++at) {
      Instruction& instruction = program_.instructions[at];
      if (instruction.kind == Kind::kMerge || instruction.kind == Kind::kIterate) {
        const SlotInfo& index = slots_[instruction.output + 1];
        instruction.has_value_index = index.kept || index.last_use > at;
      }
      instruction.releases = Append(program_.releases, releases[at]);
      const std::span operands(program_.operands.data() + instruction.operands.begin, instruction.operands.size);
      for (const Operand operand : operands) ++mentions[operand.slot];
      for (Operand& operand : operands) {
        const SlotInfo& slot = slots_[operand.slot];
        operand.last_use = !slot.kept && slot.last_use == at && mentions[operand.slot] == 1;
      }
      for (const Operand operand : operands) mentions[operand.slot] = 0;
    }
  }

  const Graph& graph_;
  Frames frames_;
  Guards guards_;
  Program program_;
  std::vector<Slot> first_slots_;  // By node.
  std::vector<SlotInfo> slots_;
  std::vector<Place> places_;  // By instruction.
  std::vector<Loop> loops_;
  std::vector<Region> regions_ = {{kAlways, -1}};
  FrameId frame_ = kRootFrame;
};

}  // namespace

Program MakeProgram(const Graph& graph) { return ProgramWriter(graph).Write(); }

}  // namespace tfmini
