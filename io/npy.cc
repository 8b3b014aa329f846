#include "io/npy.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstring>

#include "core/boundary.h"
#include "core/cast.h"
#include "core/tensors.h"
#include "io/decode_file.h"
#include "io/npy_header.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

constexpr uint64_t kMaxHeaderBytes = 1 << 20;
constexpr int64_t kMaxEmptyStrings = 1 << 20;  // They take no room in the file, so its size does not bound them.

class NpyStream {
 public:
  NpyStream(uint64_t total_bytes, FunctionRef<void(char*, size_t)> read) : left_(total_bytes), read_(read) {}

  NpyHeader ReadHeader() {
    if (left_ < kNpyMagic.size() || HeaderBytes(kNpyMagic.size()) != kNpyMagic) Fail("it is not a .npy array");
    const int version = static_cast<uint8_t>(HeaderBytes(2)[0]);
    if (version < 1 || version > 3) Fail(ErrorCode::kUnsupported, "the .npy version is {}, not 1, 2 or 3", version);
    const std::string field = HeaderBytes(version == 1 ? 2 : 4);
    uint64_t length = 0;
    for (size_t i = 0; i < field.size(); ++i) length |= uint64_t{static_cast<uint8_t>(field[i])} << (8 * i);
    if (length > kMaxHeaderBytes) Fail("the .npy header claims {} bytes; the limit is {}", length, kMaxHeaderBytes);
    return ParseNpyHeader(HeaderBytes(length));
  }

  // The elements as they lie in the file, as a vector of bytes.
  Tensor ReadBody(const NpyHeader& header) {
    const int64_t size = CheckedMul(header.shape.num_elements(), header.item_bytes);
    if (static_cast<uint64_t>(size) > left_) {
      Fail("the file is cut off: {} {} needs {} bytes, but {} are there", header.dtype, header.shape, size, left_);
    }
    Tensor body = AllocateTensor(DType::kUInt8, {size});
    if (size > 0) read_(static_cast<char*>(body.raw_data()), size);
    return body;
  }

 private:
  std::string HeaderBytes(size_t count) {
    if (count > left_) Fail("the file is cut off inside the .npy header");
    std::string bytes(count, '\0');
    read_(bytes.data(), count);
    left_ -= count;
    return bytes;
  }

  uint64_t left_;
  FunctionRef<void(char*, size_t)> read_;
};

void SwapBytes(Tensor& body, const NpyHeader& header) {
  int64_t word = IsComplex(header.dtype) ? header.item_bytes / 2 : header.item_bytes;
  if (header.dtype == DType::kString) word = header.unicode ? 4 : 1;
  auto* bytes = body.data<uint8_t>();
  for (int64_t i = 0; i < body.size(); i += word) std::reverse(bytes + i, bytes + i + word);
}

Tensor ToRowMajor(const Tensor& body, const NpyHeader& header) {
  if (body.size() == 0) return body;
  Tensor result = AllocateTensor(DType::kUInt8, body.shape());
  const Shape& shape = header.shape;
  const Shape strides = RowMajorStrides(shape);
  Shape index = FilledShape(shape.rank(), 0);
  int64_t target = 0;
  for (int64_t source = 0; source < body.size(); source += header.item_bytes) {
    std::memcpy(result.data<uint8_t>() + target * header.item_bytes, body.data<uint8_t>() + source, header.item_bytes);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      target += strides[axis];
      if (++index[axis] < shape[axis]) break;
      target -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return result;
}

std::string ToUtf8(std::string_view code_points) {
  std::string text;
  for (size_t i = 0; i < code_points.size(); i += 4) {
    int32_t code = 0;
    std::memcpy(&code, &code_points[i], 4);
    if (!utf8proc_codepoint_valid(code))
      Fail("a string holds U+{:X}, which is no character", static_cast<uint32_t>(code));
    uint8_t bytes[4];
    text.append(bytes, bytes + utf8proc_encode_char(code, bytes));
  }
  return text;
}

Tensor UnpackStrings(const Tensor& body, const NpyHeader& header) {
  if (header.item_bytes == 0 && header.shape.num_elements() > kMaxEmptyStrings) {
    Fail(ErrorCode::kResourceExhausted, "shape {} is too large for strings of no width", header.shape);
  }
  Tensor strings(DType::kString, header.shape);
  const std::string_view bytes(static_cast<const char*>(body.raw_data()), body.size());
  for (int64_t i = 0; i < strings.size(); ++i) {
    const std::string_view item = bytes.substr(i * header.item_bytes, header.item_bytes);
    std::string& text = strings.data<std::string>()[i];
    text = header.unicode ? ToUtf8(item) : std::string(item);
    text.resize(text.find_last_not_of('\0') + 1);
  }
  return strings;
}

// One row of bytes for each string, padded with zeros.
Tensor PackStrings(const Tensor& strings) {
  const std::span<const std::string> texts(strings.data<std::string>(), strings.size());
  size_t width = 1;
  for (const std::string& text : texts) {
    if (text.ends_with('\0')) {
      Fail(ErrorCode::kUnsupported,
           "string {} ends in a zero byte, which a NumPy array of strings cannot keep; fetch a numeric tensor in its "
           "place, or take the bytes through the Python or C++ API",
           &text - texts.data());
    }
    width = std::max(width, text.size());
  }
  Tensor rows(DType::kUInt8, {strings.size(), static_cast<int64_t>(width)});
  for (size_t i = 0; i < texts.size(); ++i) std::ranges::copy(texts[i], rows.data<uint8_t>() + i * width);
  return rows;
}

// Version 1 always suffices, since a shape has few dimensions. The padding aligns the elements.
std::string Preamble(std::string dictionary) {
  constexpr size_t kAlignment = 64;
  const size_t unpadded = kNpyMagic.size() + 4 + dictionary.size() + 1;
  dictionary.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');
  const char version_and_length[] = {1, 0, static_cast<char>(dictionary.size() & 0xff),
                                     static_cast<char>(dictionary.size() >> 8)};
  return std::string(kNpyMagic).append(version_and_length, 4).append(dictionary);
}

}  // namespace

Tensor ReadNpyStream(uint64_t total_bytes, FunctionRef<void(char*, size_t)> read) {
  NpyStream stream(total_bytes, read);
  const NpyHeader header = stream.ReadHeader();
  Tensor body = stream.ReadBody(header);
  if (header.swapped) SwapBytes(body, header);
  if (header.fortran_order) body = ToRowMajor(body, header);
  if (header.dtype == DType::kString) return UnpackStrings(body, header);
  if (header.dtype == DType::kBool) {
    for (uint8_t& byte : std::span(body.data<uint8_t>(), body.size())) byte = byte != 0 ? 1 : 0;
  }
  return Reinterpreted(std::move(body), header.dtype, header.shape);
}

EncodedNpy EncodeNpy(const Tensor& tensor) {
  if (!tensor.has_value()) Fail("the tensor holds no value");
  if (tensor.dtype() == DType::kString) {
    const Tensor rows = PackStrings(tensor);
    return {Preamble(FormatNpyHeader(DType::kString, tensor.shape(), rows.dim(1))), rows};
  }
  const Tensor elements =
      tensor.dtype() == DType::kBFloat16 || IsFloat8(tensor.dtype()) ? CastTensor(tensor, DType::kFloat32) : tensor;
  const DType dtype = StorageType(elements.dtype());
  return {Preamble(FormatNpyHeader(dtype, tensor.shape(), static_cast<int64_t>(DTypeSize(dtype)))), elements};
}

Tensor DecodeNpy(std::string_view bytes, const Limits& limits) try {
  const Work work(limits);
  return ReadNpyStream(bytes.size(),
                       [&bytes](char* target, size_t count) { bytes.remove_prefix(bytes.copy(target, count)); });
} catch (...) {
  RethrowAsError("decoding the array");
}

Tensor ReadNpy(const std::filesystem::path& path, const Limits& limits) {
  return DecodeFile(path, limits, [&](std::string_view bytes) { return DecodeNpy(bytes, limits); });
}

void WriteNpy(const std::filesystem::path& path, const Tensor& tensor) {
  WriteFileAtomically(path.string(), [&](int descriptor) {
    const EncodedNpy npy = EncodeNpy(tensor);
    WriteAll(descriptor, npy.header);
    WriteAll(descriptor, npy.body());
  });
}

}  // namespace tfmini
