#include <zip.h>

#include <array>
#include <memory>
#include <new>
#include <vector>

#include "core/boundary.h"
#include "io/decode_file.h"
#include "io/npy.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using ZipArchive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using ZipMember = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

ZipSource MemorySource(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

ZipArchive OpenArchive(const ZipSource& source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  const std::unique_ptr<zip_error_t, decltype(&zip_error_fini)> cleanup(&error, zip_error_fini);
  ZipArchive archive(zip_open_from_source(source.get(), flags, &error), zip_discard);
  if (!archive) Fail("the .npz is cut off or damaged ({})", zip_error_strerror(&error));
  zip_source_keep(source.get());  // The archive has taken over one reference.
  return archive;
}

std::vector<zip_stat_t> ListMembers(zip_t* archive) {
  std::vector<zip_stat_t> members(zip_get_num_entries(archive, 0));
  uint64_t room = CurrentLimits().unpacked_bytes;
  for (size_t i = 0; i < members.size(); ++i) {
    if (zip_stat_index(archive, i, ZIP_FL_ENC_RAW, &members[i]) != 0) Fail("{}", zip_strerror(archive));
    if (members[i].size > room) {
      FailPastLimit(&Limits::unpacked_bytes,
                    fmt::format("with '{}', of {} bytes, the archive", members[i].name, members[i].size));
    }
    room -= members[i].size;
  }
  return members;
}

Tensor ReadMember(zip_t* archive, const zip_stat_t& entry) try {
  const ZipMember member(zip_fopen_index(archive, entry.index, 0), zip_fclose);
  if (!member) Fail("{}", zip_strerror(archive));
  const auto read_some = [&](char* target, size_t count) {
    const zip_int64_t got = zip_fread(member.get(), target, count);
    if (got < 0) Fail("the data is damaged ({})", zip_file_strerror(member.get()));
    return static_cast<size_t>(got);
  };
  Tensor array = ReadNpyStream(entry.size, [&](char* target, size_t count) {
    while (count > 0) {
      const size_t got = read_some(target, count);
      if (got == 0) Fail("the data is shorter than the {} bytes that the archive lists", entry.size);
      target += got;
      count -= got;
    }
  });
  // libzip compares the checksum only when a read meets the member's end.
  char beyond = 0;
  if (read_some(&beyond, 1) != 0) Fail("data follows the array's elements");
  return array;
} catch (...) {
  RethrowWithContext(fmt::format("member '{}'", entry.name));
}

// `npy` must live until the archive is closed.
void AddMember(zip_t* archive, const std::string& key, const EncodedNpy& npy) {
  const auto fragment = [](std::string_view bytes) {
    return zip_buffer_fragment_t{reinterpret_cast<zip_uint8_t*>(const_cast<char*>(bytes.data())), bytes.size()};
  };
  if (key.find('\0') != std::string::npos) Fail("a key cannot hold a zero byte");
  const std::string name = key + std::string(kMemberSuffix);
  const zip_buffer_fragment_t parts[] = {fragment(npy.header), fragment(npy.body())};
  zip_source_t* source = zip_source_buffer_fragment(archive, parts, npy.body().empty() ? 1 : 2, 0);
  const zip_int64_t index = source == nullptr ? -1 : zip_file_add(archive, name.c_str(), source, ZIP_FL_ENC_GUESS);
  if (index < 0) zip_source_free(source);
  if (index < 0 && zip_error_code_zip(zip_get_error(archive)) == ZIP_ER_EXISTS) Fail("the key occurs twice");
  // A fixed date, in the first days that the format knows, lets equal arrays give equal files.
  constexpr time_t kDate = 315'705'600;
  if (index < 0 || zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) != 0 ||
      zip_file_set_mtime(archive, index, kDate, 0) != 0) {
    Fail(ErrorCode::kIo, "{}", zip_strerror(archive));
  }
}

void CopyToFile(zip_source_t* source, int descriptor) {
  std::vector<char> buffer(1 << 18);
  zip_int64_t count = zip_source_open(source);
  while (count >= 0 && (count = zip_source_read(source, buffer.data(), buffer.size())) > 0) {
    WriteAll(descriptor, {buffer.data(), static_cast<size_t>(count)});
  }
  if (count < 0) Fail(ErrorCode::kIo, "{}", zip_error_strerror(zip_source_error(source)));
}

// The archive is put together in memory, because libzip seeks and the file may be a pipe.
void WriteArchive(const NamedTensors& arrays, int descriptor) {
  if (arrays.empty()) {  // libzip writes nothing then. An empty archive is its end record.
    constexpr std::array<char, 22> kEndRecord = {'P', 'K', 5, 6};
    return WriteAll(descriptor, {kEndRecord.data(), kEndRecord.size()});
  }
  std::vector<EncodedNpy> members;
  members.reserve(arrays.size());
  const ZipSource memory = MemorySource({});
  ZipArchive archive = OpenArchive(memory, ZIP_TRUNCATE);
  for (const auto& [key, tensor] : arrays) {
    try {
      AddMember(archive.get(), key, members.emplace_back(EncodeNpy(tensor)));
    } catch (...) {
      RethrowWithContext(fmt::format("array '{}'", key));
    }
  }
  if (zip_close(archive.get()) != 0) Fail(ErrorCode::kIo, "{}", zip_strerror(archive.get()));
  std::ignore = archive.release();  // Closing has freed it.
  CopyToFile(memory.get(), descriptor);
}

}  // namespace

NamedTensors DecodeNpz(std::string_view bytes, const Limits& limits) try {
  const Work work(limits);
  if (DetectDataFormat(bytes) != DataFormat::kNpz) Fail("it is not an .npz archive");
  const ZipSource source = MemorySource(bytes);
  const ZipArchive archive = OpenArchive(source, ZIP_RDONLY);
  NamedTensors arrays;
  for (const zip_stat_t& entry : ListMembers(archive.get())) {
    std::string_view key = entry.name;
    if (key.ends_with('/') && entry.size == 0) continue;  // Zip programs list the folders of keys such as "a/b".
    if (key.ends_with(kMemberSuffix)) key.remove_suffix(kMemberSuffix.size());
    arrays.emplace_back(key, ReadMember(archive.get(), entry));
  }
  return arrays;
} catch (...) {
  RethrowAsError("decoding the archive");
}

NamedTensors ReadNpz(const std::filesystem::path& path, const Limits& limits) {
  return DecodeFile(path, limits, [&](std::string_view bytes) { return DecodeNpz(bytes, limits); });
}

void WriteNpz(const std::filesystem::path& path, const NamedTensors& arrays) {
  WriteFileAtomically(path.string(), [&](int descriptor) { WriteArchive(arrays, descriptor); });
}

}  // namespace tfmini
