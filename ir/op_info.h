// The record of an op: all that passes, placement and kernels know about it beyond its OpDef. The records are in
// registry/ops, but for those of the graph's own structure, which are in ir/structure.cc.
#pragma once

#include <cstdint>
#include <string_view>

namespace tfmini {

class RuleContext;
enum class Activation : uint8_t;

enum OpTrait : uint32_t {
  kInternal = 1U << 0,    // Only the compiler makes such nodes. To a file, the op is unknown.
  kStructural = 1U << 1,  // The executor carries it out, without a kernel.
  kAlias = 1U << 2,       // It only renames its input, and takes no instruction.
  kInlined = 1U << 3,     // Lowering replaces it with its functions' nodes.
  kPlaceholder = 1U << 4,

  kView = 1U << 5,            // Its outputs share the memory of input 0, wherever that is.
  kReadsShapes = 1U << 6,     // It looks at no element of its inputs.
  kExpands = 1U << 7,         // It makes a tensor of any size from a few numbers.
  kSelectsByValue = 1U << 8,  // The size of its result depends on its inputs' values, and tends to be small.
  kResizes = 1U << 9,         // It resamples pictures.
  kRearranges = 1U << 25,     // Its results are copies of elements, or zeros and ones, and so are exact in any type.
  kContinuous = 1U << 26,     // Its results move little if its inputs do. That goes unsaid for arithmetic and products.

  kChains = 1U << 10,      // It is element-wise, and both devices have a float32 formula for it in a fused chain.
  kArithmetic = 1U << 11,  // Pattern matching multiplies it out.
  kReduces = 1U << 12,     // Input 1 names the axes that it reduces, and the attr keep_dims whether they stay.

  kTakesEpilogue = 1U << 13,  // Input 1 holds weights, and it can take in the ops after it.
  kDepthwise = 1U << 14,
  kTransposed = 1U << 15,  // A convolution's gradient by its input.
  kBatchedProduct = 1U << 16,
  kAverages = 1U << 17,  // A pool that takes the mean, not the maximum.

  kUsesContainer = 1U << 18,  // It makes, reads or changes a TensorArray or a TensorList.
  kMovesElements = 1U << 19,  // It does so without looking at the elements, which may therefore be on any device.
  kOnlyReadsVariable = 1U << 20,
  kMakesTable = 1U << 21,
  kChangesResource = 1U << 22,       // A table or an iterator.
  kStandsForLoop = 1U << 23,         // Its body is a loop; see LoopNeeded in registry/dispatch/body_kernel.h.
  kRandomOnlyInTraining = 1U << 24,  // Its OpDef calls it stateful for the sake of dropout alone.
};

// A matrix product, or work that costs as much.
struct Cost {
  double rows;
  double weights;  // The products for each row.
  bool repeats;    // For each step of a sequence.
};

struct OpInfo {
  constexpr bool Has(uint32_t any) const { return (traits & any) != 0; }

  // Sets what is known of the outputs. Null if nothing can be.
  void (*rule)(RuleContext&) = nullptr;
  uint32_t traits = 0;

  // If the op can work on images in any layout: a letter for each input. The first repeats if there are more inputs.
  //   x  a tensor of the images' rank      a  constant axes                         s  a scalar
  //   b  a tensor that broadcasts          r  a constant with a row for each axis   -  anything else
  std::string_view axes = {};

  // Only for the heavy work that a GPU is for.
  Cost (*cost)(const RuleContext&) = nullptr;

  int spatial_rank = 0;     // Of a sliding window or a Fourier transform.
  Activation activation{};  // If kernels can apply it as they store a result.

  // With kMovesElements: which input or output holds the elements, if one does.
  int value_input = -1;
  int value_output = -1;

  std::string_view name = {};
};

}  // namespace tfmini
