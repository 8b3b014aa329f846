// How a placed graph is ordered and cut into segments. This needs no card.
#include "compiler/schedule/segment.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/place/placement.h"
#include "registry/ops/ids.h"
#include "registry/ops/op_records.h"

namespace tfmini::test {
namespace {

class Segments : public testing::Test {
 protected:
  Segments() {
    const AttrMap attrs = {{"shape", Attr::OfShape(Shape{-1, 8})}};
    graph_.feeds = {graph_.Add({"x", OpOf(op::kFeed), {}, {}, attrs, {DType::kFloat32}})};
    uploaded_ = Device(op::kCopyToDevice.name, {{graph_.feeds[0], 0}});
  }

  Edge Host(std::string_view op, std::vector<Edge> inputs, DType dtype = DType::kFloat32) {
    return {graph_.Add({.name = std::string(op), .op = OpOf(OpId(op)), .inputs = std::move(inputs), .types = {dtype}}),
            0};
  }
  Edge Device(std::string_view op, std::vector<Edge> inputs) {
    const Edge edge = Host(op, std::move(inputs));
    graph_[edge.node].on_device = true;
    return edge;
  }
  Edge Download(Edge edge) { return Device(op::kCopyToHost.name, {edge}); }

  // The ops in order, with each segment in brackets.
  std::string Cut(std::vector<Edge> fetches) {
    graph_.fetches = std::move(fetches);
    graph_.Prune();
    OrderInStages(graph_);
    Program program = MakeProgram(graph_);
    segments_ = MarkSegments(graph_, program);
    std::string text;
    for (int32_t at = 0; at < std::ssize(program.instructions); ++at) {
      const Instruction& instruction = program.instructions[at];
      text += instruction.kind == Instruction::Kind::kSegment ? "[ " : fmt::format("{} ", graph_[instruction.node].op);
      if (std::ranges::count(segments_, at + 1, &Segment::end) > 0) text += "] ";
    }
    return text;
  }

  Graph graph_;
  Edge uploaded_;
  std::vector<Segment> segments_;
};

TEST_F(Segments, TakeInShapeArithmeticAndDependOnNoElementOfAnUpload) {
  const Edge size = Host("Neg", {Host("Shape", {{graph_.feeds[0], 0}}, DType::kInt32)}, DType::kInt32);
  EXPECT_EQ(Cut({Download(Device("Tile", {Device("Exp", {uploaded_}), size}))}),
            "[ Shape CopyToDevice Exp Neg Tile CopyToHost ] ");
  ASSERT_EQ(segments_[0].inputs.size(), 1);
  EXPECT_EQ(segments_[0].inputs[0].use, Segment::Use::kUpload);
  ASSERT_EQ(segments_[0].outputs.size(), 1);
  EXPECT_EQ(segments_[0].outputs[0].fetch, 0);
}

TEST_F(Segments, HoldAllDownloadsAheadOfTheHostsWork) {
  const Edge first = Host("Where", {Download(Device("Exp", {uploaded_}))});
  const Edge second = Host("Unique", {Download(Device("Log", {uploaded_}))});
  EXPECT_EQ(Cut({first, second}), "[ CopyToDevice Exp CopyToHost Log CopyToHost ] Where Unique ");
}

TEST_F(Segments, EndWhereAKernelNeedsADownloadedValue) {
  const Edge size = Download(Device("Exp", {uploaded_}));
  EXPECT_EQ(Cut({Download(Device("Log", {Device("Tile", {uploaded_, size})}))}),
            "[ CopyToDevice Exp CopyToHost ] [ Tile Log CopyToHost ] ");
}

TEST_F(Segments, LeaveOutStatefulAndPluginSteps) {
  const Edge noise = Device("RandomShuffle", {Device("Log", {Device("Exp", {uploaded_})})});
  graph_[noise.node].stateful = true;
  const Edge custom = Device("Neg", {Device("Abs", {noise})});
  graph_[custom.node].op = Op("Custom", Op::Owner::kGpuPlugin);
  EXPECT_EQ(Cut({Download(custom)}), "[ CopyToDevice Exp Log ] RandomShuffle Abs Custom CopyToHost ");
}

}  // namespace
}  // namespace tfmini::test
