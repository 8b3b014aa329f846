// What a segment finds at its start, as far as the work that it queues depends on that.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "compiler/schedule/segment.h"
#include "core/device.h"

namespace tfmini {

// An executor's values.
struct Registers {
  std::span<Tensor> slots;
  std::span<int32_t> flags;
};

class CaptureKey {
 public:
  // Equal for equal keys. Nothing if the segment finds too much on the host to remember.
  static std::optional<size_t> Hash(const Segment& segment, Registers registers);

  // There must be a hash.
  CaptureKey(const Segment& segment, Registers registers);

  bool Matches(Registers registers) const;

  // Gives the registers these values while `stream` records. Returns, for each input, where the recording will look for
  // its elements, or null if it does not.
  std::vector<void*> Stage(Registers registers, Stream& stream) const;

 private:
  // What counts of an input besides its type and shape.
  enum class Part : uint8_t { kNothing, kElements, kAddress, kSentElements };
  struct Input {
    Part part;
    Tensor value;  // It has no memory unless its elements or its address count.
    int64_t skew;
  };

  static Part PartOf(const Tensor& value, Segment::Use use);

  const Segment* segment_;
  std::vector<Input> inputs_;
  std::vector<int32_t> flags_;
};

// The type and the shape of a tensor, without its memory.
Tensor Hollow(const Tensor& tensor);

}  // namespace tfmini
