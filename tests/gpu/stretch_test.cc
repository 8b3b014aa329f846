// How a placed graph is ordered and cut into stretches. This needs no card.
#include "compiler/schedule/stretch.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/place/op_roles.h"
#include "compiler/place/placement.h"

namespace tfmini::test {
namespace {

class Stretches : public testing::Test {
 protected:
  Stretches() {
    const AttrMap attrs = {{"shape", Attr::OfShape(Shape{-1, 8})}};
    graph_.feeds = {graph_.Add({"x", kFeedOp, {}, {}, attrs, {DType::kFloat32}})};
    uploaded_ = Device(kCopyToDeviceOp, {{graph_.feeds[0], 0}});
  }

  Edge Host(const std::string& op, std::vector<Edge> inputs, DType dtype = DType::kFloat32) {
    return {graph_.Add({.name = op, .op = op, .inputs = std::move(inputs), .types = {dtype}}), 0};
  }
  Edge Device(const std::string& op, std::vector<Edge> inputs) {
    const Edge edge = Host(op, std::move(inputs));
    graph_[edge.node].on_device = true;
    return edge;
  }
  Edge Download(Edge edge) { return Device(kCopyToHostOp, {edge}); }

  // The ops in order, with each stretch in brackets.
  std::string Cut(std::vector<Edge> fetches) {
    graph_.fetches = std::move(fetches);
    graph_.Prune();
    OrderInStages(graph_);
    Program program = MakeProgram(graph_);
    stretches_ = MarkStretches(graph_, program);
    std::string text;
    for (int32_t at = 0; at < std::ssize(program.instructions); ++at) {
      const Instruction& instruction = program.instructions[at];
      text += instruction.kind == Instruction::Kind::kStretch ? "[ " : graph_[instruction.node].op + " ";
      if (std::ranges::count(stretches_, at + 1, &Stretch::end) > 0) text += "] ";
    }
    return text;
  }

  Graph graph_;
  Edge uploaded_;
  std::vector<Stretch> stretches_;
};

TEST_F(Stretches, TakeInShapeArithmeticAndDependOnNoElementOfAnUpload) {
  const Edge size = Host("Neg", {Host("Shape", {{graph_.feeds[0], 0}}, DType::kInt32)}, DType::kInt32);
  EXPECT_EQ(Cut({Download(Device("Tile", {Device("Exp", {uploaded_}), size}))}),
            "[ Shape CopyToDevice Exp Neg Tile CopyToHost ] ");
  ASSERT_EQ(stretches_[0].inputs.size(), 1);
  EXPECT_EQ(stretches_[0].inputs[0].use, Stretch::Use::kUpload);
  ASSERT_EQ(stretches_[0].outputs.size(), 1);
  EXPECT_EQ(stretches_[0].outputs[0].fetch, 0);
}

TEST_F(Stretches, HoldAllDownloadsAheadOfTheHostsWork) {
  const Edge first = Host("Where", {Download(Device("Exp", {uploaded_}))});
  const Edge second = Host("Unique", {Download(Device("Log", {uploaded_}))});
  EXPECT_EQ(Cut({first, second}), "[ CopyToDevice Exp CopyToHost Log CopyToHost ] Where Unique ");
}

TEST_F(Stretches, EndWhereAKernelNeedsADownloadedValue) {
  const Edge size = Download(Device("Exp", {uploaded_}));
  EXPECT_EQ(Cut({Download(Device("Log", {Device("Tile", {uploaded_, size})}))}),
            "[ CopyToDevice Exp CopyToHost ] [ Tile Log CopyToHost ] ");
}

TEST_F(Stretches, LeaveOutStatefulAndPluginSteps) {
  const Edge noise = Device("Noise", {Device("Log", {Device("Exp", {uploaded_})})});
  graph_[noise.node].stateful = true;
  const Edge custom = Device("gpu-plugin:Custom", {Device("Abs", {noise})});
  EXPECT_EQ(Cut({Download(custom)}), "[ CopyToDevice Exp Log ] Noise Abs gpu-plugin:Custom CopyToHost ");
}

}  // namespace
}  // namespace tfmini::test
