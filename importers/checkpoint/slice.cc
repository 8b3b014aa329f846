#include "importers/checkpoint/slice.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "core/tensors.h"

namespace tfmini {
namespace {

bool TakePrefix(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

// A key is a sequence of values in an encoding that sorts as they do.
void AppendUnsigned(uint8_t value, std::string& key) {
  key += static_cast<char>(value == 0 ? 0 : 1);
  if (value != 0) key += static_cast<char>(value);
}

void AppendString(std::string_view value, std::string& key) {
  for (const char c : value) {
    key += c;
    if (c == '\0' || c == '\xff') key += static_cast<char>(~c);
  }
  key += {'\0', '\1'};
}

// Big-endian in as few bytes as hold it at 7 bits each; one leading bit for each byte is flipped.
void AppendSigned(int64_t value, std::string& key) {
  const int bytes = static_cast<int>(std::bit_width(static_cast<uint64_t>(value < 0 ? ~value : value))) / 7 + 1;
  for (int i = 0; i < bytes; ++i) {
    const int flipped = 0xff00 >> std::clamp(bytes - 8 * i, 0, 8);
    key += static_cast<char>((value >> std::min(8 * (bytes - 1 - i), 63)) ^ flipped);
  }
}

// The position, in a tensor that holds `box`, of the element that is `number` elements into `part`.
int64_t Position(const Slice& box, const Slice& part, int64_t number) {
  int64_t position = 0;
  int64_t stride = 1;
  for (int axis = box.starts.rank() - 1; axis >= 0; --axis) {
    position += (part.starts[axis] - box.starts[axis] + number % part.lengths[axis]) * stride;
    number /= part.lengths[axis];
    stride *= box.lengths[axis];
  }
  return position;
}

}  // namespace

Slice Slice::Whole(int rank) { return {FilledShape(rank, 0), FilledShape(rank, kAll)}; }

Slice Slice::Within(const Shape& shape) const {
  Slice box = *this;
  bool fits = starts.rank() == shape.rank();
  for (int axis = 0; fits && axis < shape.rank(); ++axis) {
    if (lengths[axis] == kAll) box.lengths[axis] = shape[axis];
    fits = starts[axis] >= 0 && box.lengths[axis] >= 0 && box.lengths[axis] <= shape[axis] - starts[axis];
  }
  if (!fits)
    Fail(ErrorCode::kInvalidModel, "a slice of size {} at {} does not fit the shape {}", lengths, starts, shape);
  return box;
}

SliceRequest ParseSliceRequest(std::string_view text) {
  std::string_view rest = text;
  const auto require = [&](bool condition) {
    if (!condition) Fail("'{}' is not a shape and a slice, such as '10 4 0,5:-'", text);
  };
  const auto take_number = [&] {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(rest.data(), rest.data() + rest.size(), number);
    require(error == std::errc() && number >= 0);
    rest.remove_prefix(end - rest.data());
    return number;
  };
  SliceRequest request;
  while (rest.find(' ') != std::string_view::npos) {
    request.shape.push_back(take_number());
    require(TakePrefix(rest, ' '));
  }
  do {
    const bool all = TakePrefix(rest, '-');
    request.slice.starts.push_back(all ? 0 : take_number());
    require(all || TakePrefix(rest, ','));
    request.slice.lengths.push_back(all ? Slice::kAll : take_number());
  } while (TakePrefix(rest, ':'));
  require(rest.empty());
  return request;
}

std::string SliceKey(std::string_view name, const Slice& slice) {
  std::string key;
  AppendUnsigned(0, key);
  AppendString(name, key);
  AppendUnsigned(slice.starts.rank(), key);
  for (int axis = 0; axis < slice.starts.rank(); ++axis) {
    AppendSigned(slice.starts[axis], key);
    AppendSigned(slice.lengths[axis], key);
  }
  return key;
}

Slice Intersection(const Slice& a, const Slice& b) {
  Slice both;
  for (int axis = 0; axis < a.starts.rank(); ++axis) {
    const int64_t start = std::max(a.starts[axis], b.starts[axis]);
    const int64_t end = std::min(a.starts[axis] + a.lengths[axis], b.starts[axis] + b.lengths[axis]);
    both.starts.push_back(start);
    both.lengths.push_back(std::max<int64_t>(end - start, 0));
  }
  return both;
}

void CopyIntersection(const Tensor& from, const Slice& from_box, Tensor& to, const Slice& to_box) {
  const Slice part = Intersection(from_box, to_box);
  const int64_t count = part.lengths.num_elements();
  const int64_t row = part.lengths.rank() == 0 ? 1 : part.lengths[part.lengths.rank() - 1];
  for (int64_t first = 0; first < count; first += row) {
    CopyElements(from, Position(from_box, part, first), to, Position(to_box, part, first), row);
  }
}

}  // namespace tfmini
