// Containers that hold their own handles.
#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

// Each graph's node "close" completes a cycle that holds 1 MiB, which a leak would take from later sessions.
class Cycles : public testing::Test {
 protected:
  Cycles() {
    graph_.Add("large", "Fill", {graph_.Input("n", DType::kInt32), graph_.Const(Tensor::Scalar("a"))});
    zero_ = graph_.Const(Tensor::Scalar(0));
  }

  // A variant that holds the handle and 1 MiB of strings, which lie outside the session's arena.
  std::string Wrapped(const std::string& handle) {
    return graph_.Add("wrapped", "OptionalFromValue", {handle, "large"},
                      {{"Toutput_types", Attr::Types({DType::kResource, DType::kString})}});
  }

  void AddArray(const std::string& name) {
    graph_.Add(name, "TensorArrayV3", {graph_.Const(Tensor::Scalar(1))}, {{"dtype", Attr::Type(DType::kVariant)}});
  }

  void ExpectFreed() const {
    const Model model = graph_.Load({.limits = {.memory_bytes = 4 << 20}});
    const NamedTensors feeds = {{"n", Ints({(1 << 20) / sizeof(std::string)})}};
    for (int i = 0; i < 8; ++i)
      ASSERT_EQ(ErrorOf([&] { OneThread(model).Run(feeds, {}, {"close"}); }), "no error") << i;
  }

  GraphBuilder graph_;
  std::string zero_;
};

TEST_F(Cycles, AnArrayIsFreedWithItsSession) {
  AddArray("array");
  graph_.Add("close", "TensorArrayWriteV3", {"array", zero_, Wrapped("array"), "array:1"});
  ExpectFreed();
}

TEST_F(Cycles, AGradientArrayThatHoldsItsSourceIsFreed) {
  AddArray("array");
  graph_.Add("gradient", "TensorArrayGradV3", {"array", "array:1"}, {{"source", Attr::String("g")}});
  graph_.Add("close", "TensorArrayWriteV3", {"gradient", zero_, Wrapped("array"), "gradient:1"});
  ExpectFreed();
}

TEST_F(Cycles, AVariableIsFreedWithItsSession) {
  graph_.Add("v", "VarHandleOp", {}, {{"dtype", Attr::Type(DType::kVariant)}, {"shape", Attr::OfShape(Shape{})}});
  graph_.Add("close", "AssignVariableOp", {"v", Wrapped("v")});
  ExpectFreed();
}

TEST_F(Cycles, ATableIsFreedWithItsSession) {
  graph_.Add("table", "MutableHashTableV2", {},
             {{"key_dtype", Attr::Type(DType::kInt32)}, {"value_dtype", Attr::Type(DType::kVariant)}});
  graph_.Add("close", "LookupTableInsertV2", {"table", zero_, Wrapped("table")});
  ExpectFreed();
}

TEST_F(Cycles, StacksThatHoldEachOtherAreFreed) {
  const std::string no_bound = graph_.Const(Tensor::Scalar(-1));
  graph_.Add("a", "StackV2", {no_bound}, {{"elem_type", Attr::Type(DType::kResource)}});
  graph_.Add("b", "StackV2", {no_bound}, {{"elem_type", Attr::Type(DType::kVariant)}});
  graph_.Add("close", "StackPushV2", {"b", Wrapped("a"), "^" + graph_.Add("push", "StackPushV2", {"a", "b"})});
  ExpectFreed();
}

}  // namespace
}  // namespace tfmini::test
