// Each allocation of a step fails in turn.
#include <optional>

#include "importers/import.h"
#include "tests/faults/failing_allocator.h"
#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {
namespace {

// Calls `trial` with a function that runs an action while one allocation fails, until no allocation is left to fail.
using Attempt = FunctionRef<void(FunctionRef<void()>)>;
void ForEachAllocation(FunctionRef<void(Attempt)> trial) {
  trial([](FunctionRef<void()> action) { action(); });  // Makes what lasts as long as the process.
  int64_t refusals = 0;
  bool reached = true;
  for (int64_t number = 0; reached && !testing::Test::HasFailure(); ++number) {
    SCOPED_TRACE(testing::Message() << "allocation " << number);
    const int64_t live = LiveBlocks();
    trial([&](FunctionRef<void()> action) {
      const FailingAllocation failure(number);
      try {
        action();
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::kResourceExhausted) << error.what();
        ++refusals;
      }
      reached = failure.happened();
    });
    EXPECT_EQ(LiveBlocks(), live);
  }
  EXPECT_GT(refusals, 0);
}

// A convolution that doubles its input runs twice in a loop, and the result becomes text.
class OutOfMemory : public testing::Test {
 protected:
  OutOfMemory() {
    GraphBuilder graph;
    const std::string filter = graph.Const(Floats({2, 0, 0, 2}).Reshaped({1, 1, 2, 2}));
    const auto convolve = [&](const std::string& x) {
      return graph.Add("conv", "Conv2D", {x, Enter(graph, "loop", filter, true)},
                       {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
    };
    const std::string y = Repeat(graph, "loop", graph.Const(Tensor::Scalar(2)), graph.Input("x", kFloat), convolve);
    graph.Add("text", "Add", {graph.Input("label", DType::kString), graph.Add("digits", "AsString", {y})});
    bytes_ = ExportGraphDef(graph.def);
  }

  Model Load() const { return Model::FromBytes(bytes_.data(), bytes_.size()); }

  void ExpectUsable(Session& session) const {
    EXPECT_THAT(session.Run(feeds_, fetches_)[0].ToVector<std::string>(),
                ElementsAre(label_ + "4.000000", label_ + "12.000000"));
  }

  std::string bytes_;
  const std::string label_ = "too long to lie inside its string: ";
  const NamedTensors feeds_ = {{"x", Floats({1, 3}).Reshaped({1, 1, 1, 2})}, {"label", Tensor::Scalar(label_)}};
  const Names fetches_ = {"text"};
};

TEST_F(OutOfMemory, WhileLoading) {
  ForEachAllocation([&](Attempt attempt) {
    std::optional<Model> model;
    attempt([&] { model = Load(); });
    if (!model) return;
    Session session = OneThread(*model);
    ExpectUsable(session);
  });
}

TEST_F(OutOfMemory, WhileMakingASession) {
  const Model model = Load();
  ForEachAllocation([&](Attempt attempt) { attempt([&] { OneThread(model); }); });
}

TEST_F(OutOfMemory, WhilePlanningAndInTheFirstRun) {
  ForEachAllocation([&](Attempt attempt) {
    Session session = OneThread(Load());
    attempt([&] { session.Run(feeds_, fetches_); });
    ExpectUsable(session);
  });
}

TEST_F(OutOfMemory, InALaterRun) {
  ForEachAllocation([&](Attempt attempt) {
    Session session = OneThread(Load());
    ExpectUsable(session);
    attempt([&] { session.Run(feeds_, fetches_); });
    ExpectUsable(session);
  });
}

using OutOfMemoryInFormats = FolderTest;

TEST_F(OutOfMemoryInFormats, WhileDecodingAndResizing) {
  WriteNpy(Path("a.npy"), Tensor::Scalar("too long to lie inside its string"));
  const std::string npy = ReadBytes(Path("a.npy"));
  ForEachAllocation([&](Attempt attempt) { attempt([&] { DecodeNpy(npy); }); });
  WriteNpz(Path("a.npz"), {{"x", Floats({1})}});
  const std::string npz = ReadBytes(Path("a.npz"));
  ForEachAllocation([&](Attempt attempt) { attempt([&] { DecodeNpz(npz); }); });
  const Tensor picture(DType::kUInt8, {4, 4, 3});
  ForEachAllocation([&](Attempt attempt) { attempt([&] { ResizePicture(picture, 3, 7); }); });
}

}  // namespace
}  // namespace tfmini::test
