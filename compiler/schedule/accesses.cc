#include "compiler/schedule/accesses.h"

#include <map>
#include <set>

#include "compiler/place/op_roles.h"
#include "core/types.h"

namespace tfmini {
namespace {

using Kind = Instruction::Kind;
using Use = Segment::Use;

bool WritesFlag(const Instruction& instruction) {
  const Kind kind = instruction.kind;
  return (kind == Kind::kSwitch || kind == Kind::kMerge || kind == Kind::kMove) && instruction.argument >= 0;
}

}  // namespace

Accesses::Accesses(const Graph& graph, const Program& program)
    : graph_(graph), program_(program), slots_(program.slot_count), flag_writes_(program.flag_count) {
  const auto count = static_cast<int32_t>(program.instructions.size());
  for (int32_t at = 0; at < count; ++at) {
    const Instruction& instruction = program.instructions[at];
    for (const Operand operand : instruction.operands.In(program.operands)) slots_[operand.slot].reads.Add(at);
    if (WritesFlag(instruction)) flag_writes_[instruction.argument].Add(at);
    for (int32_t port = 0; port < OutputCount(instruction); ++port) {
      const Node& node = graph[instruction.node];
      SlotInfo& slot = slots_[instruction.output + port];
      slot.writes.Add(at);
      slot.is_object = IsHandle(node.types[port]);
      slot.is_download = node.op == op::kCopyToHost;
      slot.is_constant = graph.ConstantAt({instruction.node, port}) != nullptr;
    }
  }
  for (const Slot feed : program.feeds) slots_[feed].writes.Add(-1);
  for (int32_t i = 0; i < std::ssize(program.fetches); ++i) {
    SlotInfo& slot = slots_[program.fetches[i].slot];
    if (slot.reads.last < 0) slot.fetch = i;
    slot.reads.Add(count);
  }
}

int32_t Accesses::OutputCount(const Instruction& instruction) const {
  if (instruction.output < 0) return 0;
  return instruction.kind == Kind::kMove ? 1 : static_cast<int32_t>(graph_[instruction.node].types.size());
}

int32_t Accesses::AwaitedDownload(int32_t at) const {
  int32_t last = -1;
  for (const Operand operand : program_.instructions[at].operands.In(program_.operands)) {
    if (slots_[operand.slot].is_download) last = std::max(last, slots_[operand.slot].writes.last);
  }
  return last;
}

bool Accesses::SharesObject(int32_t at, int32_t begin, int32_t end) const {
  const auto is_shared = [&](Slot index) {
    const SlotInfo& slot = slots_[index];
    return slot.is_object && (slot.writes.Leaves(begin, end) || slot.reads.Leaves(begin, end));
  };
  const Instruction& instruction = program_.instructions[at];
  for (int32_t port = 0; port < OutputCount(instruction); ++port) {
    if (is_shared(instruction.output + port)) return true;
  }
  return std::ranges::any_of(instruction.operands.In(program_.operands), is_shared, &Operand::slot);
}

Use Accesses::UseBy(const Instruction& instruction) const {
  if (instruction.kind != Kind::kKernel) return Use::kValue;
  const Node& node = graph_[instruction.node];
  return ReadsShapesOnly(node) ? Use::kShape : node.op == op::kCopyToDevice ? Use::kUpload : Use::kValue;
}

Segment Accesses::Boundary(int32_t begin, int32_t end) const {
  std::map<Slot, Use> inputs;
  std::set<Slot> written;
  const auto touch = [&](Slot slot, Use use) {
    if (!slots_[slot].writes.Leaves(begin, end)) return;
    inputs[slot] = slots_[slot].is_constant ? Use::kConstant : std::max(inputs[slot], use);
  };
  for (int32_t at = begin; at < end; ++at) {
    const Instruction& instruction = program_.instructions[at];
    for (const Operand operand : instruction.operands.In(program_.operands)) touch(operand.slot, UseBy(instruction));
    for (const Slot slot : instruction.releases.In(program_.releases)) touch(slot, Use::kShape);
    for (int32_t port = 0; port < OutputCount(instruction); ++port) {
      touch(instruction.output + port, Use::kValue);  // A branch may leave it as it was.
      written.insert(instruction.output + port);
    }
  }
  Segment segment{.begin = begin, .end = end, .written = {written.begin(), written.end()}};
  for (const auto& [slot, use] : inputs) segment.inputs.push_back({slot, use});
  for (const Slot index : written) {
    const SlotInfo& slot = slots_[index];
    if (!slot.reads.Leaves(begin, end) && !inputs.contains(index)) continue;
    segment.outputs.push_back({index, slot.is_download, slot.fetch});
  }
  AddFlags(segment);
  return segment;
}

void Accesses::AddFlags(Segment& segment) const {
  std::set<int32_t> inputs;
  std::set<int32_t> outputs;
  const auto touch = [&](int32_t flag) {
    if (flag_writes_[flag].Leaves(segment.begin, segment.end)) inputs.insert(flag);
  };
  const auto touch_all = [&](Range conditions) {
    for (const Condition condition : conditions.In(program_.conditions)) touch(condition.flag);
  };
  for (int32_t at = segment.begin; at < segment.end; ++at) {
    const Instruction& instruction = program_.instructions[at];
    if (instruction.kind == Kind::kSkip) touch_all(instruction.conditions);
    if (instruction.kind == Kind::kMerge)
      std::ranges::for_each(instruction.conditions.In(program_.merge_guards), touch_all);
    if (instruction.kind == Kind::kIterate || WritesFlag(instruction)) touch(instruction.argument);
    if (WritesFlag(instruction)) outputs.insert(instruction.argument);
  }
  segment.input_flags.assign(inputs.begin(), inputs.end());
  segment.output_flags.assign(outputs.begin(), outputs.end());
}

}  // namespace tfmini
