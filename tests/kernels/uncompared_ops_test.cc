// Ops whose expected values are worked out here, since the differential tool cannot get them from TensorFlow.
#include <gmock/gmock.h>

#include "core/tensors.h"
#include "tests/support/graph_builder.h"

namespace tfmini::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Three steps of three beams, whose ids are 1 to 9.
std::vector<int32_t> GatherTree(const std::vector<int32_t>& parents, const std::vector<Tensor>& rest) {
  GraphBuilder graph;
  std::vector<std::string> inputs = {graph.Input("ids", DType::kInt32), graph.Const(Ints(parents).Reshaped({3, 1, 3}))};
  for (const Tensor& value : rest) inputs.push_back(graph.Const(value));
  graph.Add("beams", "GatherTree", inputs);
  return graph.Run({{"ids", Ints({1, 2, 3, 4, 5, 6, 7, 8, 9}).Reshaped({3, 1, 3})}}, {"beams"})
      .outputs[0]
      .ToVector<int32_t>();
}

TEST(GatherTree, FollowsParentsAndPadsWithTheEndToken) {
  const std::vector<int32_t> parents = {0, 0, 0, 2, 0, 1, 1, 2, 0};
  EXPECT_THAT(GatherTree(parents, {Ints({9}), Tensor::Scalar(0)}), ElementsAre(1, 2, 3, 5, 6, 4, 7, 8, 9));
  EXPECT_THAT(GatherTree(parents, {Ints({2}), Tensor::Scalar(0)}), ElementsAre(3, 1, 2, 4, 5, 6, 0, 0, 0));
  EXPECT_THAT(GatherTree(parents, {Ints({3}), Tensor::Scalar(2)}), ElementsAre(1, 2, 3, 5, 2, 4, 7, 2, 9));
}

TEST(GatherTree, TheOldestFormHasALengthForEachBeam) {
  EXPECT_THAT(GatherTree({0, 0, 0, 2, 0, 1, 1, 2, 0}, {Ints({3, 2, 0}).Reshaped({1, 3})}),
              ElementsAre(1, 1, -1, 5, 5, -1, 7, -1, -1));
}

TEST(GatherTree, RefusesAParentOutsideTheBeams) {
  EXPECT_THAT(ErrorOf([] {
                GatherTree({0, 0, 0, 0, 0, 0, 0, 3, 0}, {Ints({3}), Tensor::Scalar(0)});
              }),
              HasSubstr("holds 3 at step 2"));
}

TEST(QuantizedReluX, ClampsToTheLevelsOfZeroAndTheLimit) {
  GraphBuilder graph;
  const Tensor levels = Reinterpreted(Tensor::From<uint8_t>({4}, {0, 101, 110, 255}), DType::kQUInt8, {4});
  graph.Add("y", "QuantizedReluX",
            {graph.Const(levels), graph.Input("limit", DType::kFloat32), graph.Const(Tensor::Scalar(-100.0F)),
             graph.Const(Tensor::Scalar(155.0F))});
  EXPECT_THAT(graph.Run({{"limit", Tensor::Scalar(5.0F)}}, {"y"}).outputs[0].ToVector<uint8_t>(),
              ElementsAre(100, 101, 105, 105));
}

}  // namespace
}  // namespace tfmini::test
