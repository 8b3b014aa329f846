// A C++17 program of release 0.2 that uses all of tfmini/streams.h.
#include <gtest/gtest.h>
#include <tfmini/tfmini.h>

namespace {

using namespace tfmini;

TEST(Streams, AnAdoptedTensorKeepsItsOwner) {
  if (ListDevices().gpus.empty()) GTEST_SKIP() << "there is no GPU";
  const auto owner = std::make_shared<Tensor>(Tensor::Scalar(3.0F).ToDevice());
  const Tensor adopted = AdoptDevice(DType::kFloat32, {}, owner->raw_data(), 0, owner);
  EXPECT_EQ(owner.use_count(), 2);
  MakeStreamWait(nullptr, adopted);
  EXPECT_EQ(*adopted.ToHost().data<float>(), 3);
}

}  // namespace
