#include "extensions/trees/blobs.h"

#define ZLIB_CONST
#include <zlib.h>

#include <cstring>

namespace tfmini::extension {
namespace {

std::string Gunzipped(const Context& context, std::string_view bytes, const std::string& path) {
  constexpr uInt kStep = 1 << 16;
  z_stream stream{};
  if (bytes.size() > UINT32_MAX || inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) Fail("'{}' cannot be unpacked", path);
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  std::string result;
  Growth growth(context);
  for (int status = Z_OK; status != Z_STREAM_END;) {
    growth.Add(kStep);
    result.resize(result.size() + kStep);
    stream.next_out = reinterpret_cast<Bytef*>(&result[result.size() - kStep]);
    stream.avail_out = kStep;
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) Fail("'{}' is damaged: it does not unpack", path);
    result.resize(result.size() - stream.avail_out);
  }
  return result;
}

}  // namespace

std::string_view ReadWhole(const Context& context, const std::string& path) {
  size_t size = 0;
  const char* bytes = context.ReadFile(path, size);
  return {bytes, size};
}

void ForEachBlob(const Context& context, const std::string& path, const std::function<void(std::string_view)>& visit) {
  std::string_view rest = ReadWhole(context, path);
  if (rest.size() < 8 || !rest.starts_with("BS")) Fail("'{}' is no blob sequence", path);
  const int version = static_cast<uint8_t>(rest[2]) | static_cast<uint8_t>(rest[3]) << 8;
  if (version > 1) Fail("'{}' has version {}, but only 0 and 1 are read", path, version);
  const bool is_packed = version == 1 && rest[4] != 0;
  const std::string unpacked = is_packed ? Gunzipped(context, rest.substr(8), path) : "";
  for (rest = is_packed ? unpacked : rest.substr(8); !rest.empty();) {
    uint32_t size = 0;
    std::memcpy(&size, rest.data(), std::min(sizeof size, rest.size()));
    if (sizeof size + size > rest.size()) Fail("'{}' is cut off", path);
    visit(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
}

}  // namespace tfmini::extension
