#include "core/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "core/errors.h"
#include "core/work.h"

namespace tfmini {
namespace {

constexpr size_t kMaxStep = size_t{16} << 20;  // Between two looks at the budget and the clock.

// Grows by realloc, which neither copies nor touches the pages of a large block.
class Buffer {
 public:
  char* Resize(size_t size) {
    void* grown = std::realloc(memory_.get(), size);
    if (grown == nullptr) throw std::bad_alloc();
    static_cast<void>(memory_.release());  // NOLINT(bugprone-unused-return-value): realloc has taken it.
    memory_.reset(static_cast<char*>(grown));
    return memory_.get();
  }

  MemoryCharge filled;

 private:
  std::unique_ptr<char, void (*)(void*)> memory_{nullptr, std::free};
};

}  // namespace

Inflated Inflate(std::string_view packed, Packing packing, size_t count) {
  const bool gzip = packing == Packing::kGzip;
  z_stream stream{};
  if (inflateInit2(&stream, gzip ? MAX_WBITS + 16 : MAX_WBITS) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream*)> closer(&stream, inflateEnd);
  auto buffer = std::make_shared<Buffer>();
  char* data = nullptr;
  size_t capacity = 0;
  size_t size = 0;
  while (size < count) {
    if (size == capacity) {
      capacity = std::min(count, std::max(2 * capacity, 2 * packed.size() + 4096));
      data = buffer->Resize(capacity);
    }
    const size_t offered = std::min(packed.size(), kMaxStep);
    const size_t room = std::min(capacity - size, kMaxStep);
    CheckStop();
    buffer->filled.Resize(size + room);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(data + size);
    stream.avail_out = room;
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    size += room - stream.avail_out;
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_BUF_ERROR) return {.fault = "cut off (truncated)"};
    if (status == Z_STREAM_END) {
      if (gzip ? !IsGzip(packed) : packed.empty()) break;
      inflateReset(&stream);
    } else if (status != Z_OK) {
      return {.fault = fmt::format("damaged ({})", stream.msg != nullptr ? stream.msg : "no reason given")};
    }
  }
  buffer->filled.Resize(size);
  return {.data = {{data, size}, buffer}, .unread = packed};
}

}  // namespace tfmini
