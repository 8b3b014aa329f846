// A C++17 program of release 0.2 that carries a session's state on into other models.
#include <gtest/gtest.h>
#include <tfmini/tfmini.h>

namespace {

using namespace tfmini;

int32_t Count(Session& session) {
  return *session.RunSignature("count", {{"step", Tensor::Scalar(1)}})[0].second.data<int32_t>();
}

TEST(Snapshots, StartWhereTheSessionIsAndLeaveItAlone) {
  Session session(Model::Load(TFMINI_SOURCE_DIR "/tests/data/models/saved_v2"));
  const int32_t first = Count(session);
  const std::string more = "node { name: 'negated' op: 'Neg' input: 'StatefulPartitionedCall' }";
  Session extended(session.Snapshot().Extended(more.data(), more.size()));
  EXPECT_EQ(*extended.Run({{"count_step", Tensor::Scalar(10)}}, {"negated"})[0].data<int32_t>(), -first - 10);
  EXPECT_EQ(Count(session), first + 1);
}

TEST(Sessions, CanLeaveDeclaredShapesAside) {
  const std::string graph =
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_INT32 } }"
      "  attr { key: 'shape' value { shape { dim { size: 1 } } } } }"
      "node { name: 'y' op: 'Size' input: 'x' }";
  Session session(Model::FromBytes(graph.data(), graph.size()));
  const Tensor six(DType::kInt32, {2, 3});
  EXPECT_THROW(session.Prepare({"x"}, {"y"}).Run({six}), Error);
  EXPECT_EQ(*session.PrepareForAnyShapes({"x"}, {"y"}).Run({six})[0].data<int32_t>(), 6);
}

TEST(Sessions, TakeOtherLimitsLater) {
  const std::string graph =
      "node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_STRING } } }"
      "node { name: 'y' op: 'ReadFile' input: 'x' }";
  const std::string path = TFMINI_SOURCE_DIR "/README.md";
  Session session(Model::FromBytes(graph.data(), graph.size()));
  session.AllowRead({path});
  EXPECT_EQ(*session.Run({{"x", Tensor::Scalar(path)}}, {"y"})[0].data<std::string>(), ReadBytes(path));
  session.AllowRead({});
  EXPECT_THROW(session.Run({{"x", Tensor::Scalar(path)}}, {"y"}), Error);
  EXPECT_THROW(session.SetTimeout(-1), Error);
  EXPECT_NE(BuiltInOpList().find("ReadFile"), std::string::npos);
}

}  // namespace
