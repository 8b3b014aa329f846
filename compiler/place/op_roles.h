// What placement needs to know about ops beyond their kernels.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace tfmini {

inline constexpr char kCopyToDeviceOp[] = "CopyToDevice";
inline constexpr char kCopyToHostOp[] = "CopyToHost";

// Convolutions, matmuls and RNNs: the work that a GPU is for.
bool IsHeavy(const Node& node);
// Its outputs share the memory of input 0, wherever that is.
bool FollowsInput(const Node& node);
// It looks at no element of its inputs.
bool ReadsShapesOnly(const Node& node);
// It makes a tensor of any size from a few numbers.
bool Expands(const Node& node);
// The size of its result depends on the values of its inputs, and tends to be small.
bool SelectsByValue(const Node& node);

// It makes, reads or changes a TensorArray or a TensorList.
bool UsesContainer(const Node& node);

// An op of a TensorArray or a TensorList that only passes elements on or copies them, wherever they are.
struct ContainerOp {
  std::string_view op;
  int value_input;  // -1 if it has none.
  int value_output;
};
const ContainerOp* FindContainerOp(std::string_view op);

}  // namespace tfmini
