// Runs that return before the card has done their work.
#include <gmock/gmock.h>

#include "tests/gpu/driver_testing.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

using testing::ElementsAre;

class GpuQueuedRuns : public GpuTest {
 protected:
  GpuQueuedRuns() { graph_.Add("y", "Neg", {graph_.Input("x", DType::kFloat32)}); }

  // It has run before, so its next run has no code to load.
  Call WarmCall(const HostStream& stream) const {
    const SessionOptions options = {.device = "gpu", .stream = stream.get(), .results_on_device = true};
    Call call = Session(graph_.Load(), options).Prepare({"x"}, {"y"});
    call.Run({Floats({0, 0}).ToDevice()});
    stream.Synchronize();
    return call;
  }

  GraphBuilder graph_;
};

TEST_F(GpuQueuedRuns, WhateverReadsAResultWaitsForIt) {
  const HostStream stream;
  const HostStream other;
  Call call = WarmCall(stream);
  Call next = WarmCall(other);
  const Tensor feed = Floats({1, 2}).ToDevice();
  const Tensor zeros = Floats({0, 0}).ToDevice();
  std::vector<Tensor> kept;  // Freeing one would wait for the card.
  const auto late_result = [&] {
    // Allocating one may wait for the card too, so an earlier run does that.
    std::vector<Tensor> results = call.Run({zeros});
    stream.Pause();
    call.Run({feed}, results);
    EXPECT_FALSE(stream.IsIdle());
    return kept.emplace_back(results[0]);
  };
  EXPECT_THAT(late_result().ToHost().ToVector<float>(), ElementsAre(-1, -2));
  EXPECT_THAT(late_result().Clone().ToHost().ToVector<float>(), ElementsAre(-1, -2));
  EXPECT_THAT(graph_.Run({{"x", late_result()}}, {"y"}, {.device = "cpu"}).outputs[0].ToVector<float>(),
              ElementsAre(1, 2));
  EXPECT_THAT(next.Run({late_result()})[0].ToHost().ToVector<float>(), ElementsAre(1, 2));

  Tensor copy = Floats({0, 0}).ToDevice();
  const Tensor result = late_result();
  MakeStreamWait(other.get(), result);
  EXPECT_FALSE(stream.IsIdle());
  EXPECT_EQ(Driver("cuMemcpyDtoDAsync_v2", copy.raw_data(), result.raw_data(), copy.byte_size(), other.get()), 0);
  other.Synchronize();
  EXPECT_THAT(copy.ToHost().ToVector<float>(), ElementsAre(-1, -2));
}

TEST_F(GpuQueuedRuns, HoldAFeedUntilItHasBeenRead) {
  const HostStream stream;
  Tensor memory = Floats({1, 2}).ToDevice();
  std::weak_ptr<int> watched;
  const auto adopted = [&] {
    const auto owner = std::make_shared<int>();
    watched = owner;
    return AdoptDevice(DType::kFloat32, {2}, memory.raw_data(), 0, owner);
  };
  {
    Call call = WarmCall(stream);
    std::vector<Tensor> results = call.Run({memory});
    stream.Pause();
    call.Run({adopted()}, results);
    call.Run({memory}, results);
    ASSERT_FALSE(stream.IsIdle());
    EXPECT_FALSE(watched.expired());
    stream.Synchronize();
    call.Run({memory}, results);
    EXPECT_TRUE(watched.expired());
    call.Run({adopted()}, results);
  }
  EXPECT_TRUE(watched.expired());
}

}  // namespace
}  // namespace tfmini::test
