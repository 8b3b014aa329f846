#pragma once

#include "tests/runtime/runtime_testing.h"

namespace tfmini::test {

inline auto PassesLimit(const std::string& name) { return Says("passes the limit " + name, "Limits::" + name); }

// A loop that applies `body` to `start` for as long as the feed "go_on" says: never or for ever. Its result is "exit".
inline void AddLoop(GraphBuilder& graph, const std::string& start, DType dtype,
                    const std::function<std::string(const std::string&)>& body, const std::string& go_on = "") {
  const std::string condition = go_on.empty() ? graph.Input("go_on", DType::kBool) : go_on;
  graph.Add("value", "Merge", {Enter(graph, "loop", start, false), "next"},
            {{"T", Attr::Type(dtype)}, {"N", Attr::Int(2)}});
  graph.Add("fork", "Switch", {"value", graph.Add("condition", "LoopCond", {Enter(graph, "loop", condition, true)})});
  graph.Add("next", "NextIteration", {body(graph.Add("current", "Identity", {"fork:1"}))});
  graph.Add("exit", "Exit", {"fork"});
}

inline NamedTensors GoOn(bool for_ever) { return {{"go_on", Tensor::Scalar(for_ever)}}; }

inline std::string Convolve(GraphBuilder& graph, const std::string& name, const std::string& x,
                            const std::string& filter) {
  return graph.Add(name, "Conv2D", {x, filter},
                   {{"strides", Attr::Ints({1, 1, 1, 1})}, {"padding", Attr::String("SAME")}});
}

// From "x", images of 8 channels, to "y": convolutions by a constant, two of them in a loop, and one by the feed
// "filter", which falls to oneDNN.
inline GraphBuilder ConvolutionsAndALoop() {
  std::mt19937 random(1);
  GraphBuilder graph;
  const std::string weights = graph.Const(RandomFloats({3, 3, 8, 8}, random, -0.2F, 0.2F));
  Convolve(graph, "first", graph.Input("x", kFloat), weights);
  Repeat(graph, "loop", graph.Const(Tensor::Scalar(2)), "first", [&](const std::string& value) {
    return graph.Add("tanh", "Tanh", {Convolve(graph, "again", value, Enter(graph, "loop", weights, true))});
  });
  Convolve(graph, "y", "loop/exit", graph.Input("filter", kFloat));
  return graph;
}

inline NamedTensors ImageFeeds(int64_t height, int64_t width) {
  std::mt19937 random(height * 1000 + width);
  return {{"x", RandomFloats({1, height, width, 8}, random)}, {"filter", RandomFloats({3, 3, 8, 8}, random)}};
}

inline int64_t ThreadsOfProcess() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

}  // namespace tfmini::test
