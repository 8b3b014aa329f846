#include <utf8proc.h>

#include <set>

#include "core/archive.h"
#include "core/boundary.h"
#include "io/decode_file.h"
#include "io/npy.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

constexpr std::string_view kMemberSuffix = ".npy";

Tensor ReadMember(ArchiveReader& archive, const ArchiveReader::Member& member) try {
  Tensor array = ReadNpyStream(member.size, [&](char* target, size_t count) { archive.Read(target, count); });
  archive.EndMember();
  return array;
} catch (...) {
  RethrowWithContext(fmt::format("member '{}'", member.name));
}

void AddMember(ZipWriter& archive, const std::string& key, const Tensor& tensor) {
  if (key.find('\0') != std::string::npos) Fail("a key cannot hold a zero byte");
  if (utf8proc_decompose(reinterpret_cast<const uint8_t*>(key.data()), std::ssize(key), nullptr, 0, {}) < 0) {
    Fail("a key must be UTF-8");
  }
  const EncodedNpy npy = EncodeNpy(tensor);
  archive.Add(key + std::string(kMemberSuffix), {npy.header, npy.body()});
}

}  // namespace

NamedTensors DecodeNpz(std::string_view bytes, const Limits& limits) try {
  const Work work(limits);
  if (!IsZip(bytes)) Fail("it is not an .npz archive");
  ArchiveReader archive(bytes);
  NamedTensors arrays;
  while (const std::optional<ArchiveReader::Member> member = archive.Next()) {
    // Zip programs list the folders of keys such as "a/b".
    if (member->kind == ArchiveReader::Member::Kind::kFolder) continue;
    std::string_view key = member->name;
    if (key.ends_with(kMemberSuffix)) key.remove_suffix(kMemberSuffix.size());
    arrays.emplace_back(key, ReadMember(archive, *member));
  }
  return arrays;
} catch (...) {
  RethrowAsError("decoding the archive");
}

NamedTensors ReadNpz(const std::filesystem::path& path, const Limits& limits) {
  return DecodeFile(path, limits, [&](std::string_view bytes) { return DecodeNpz(bytes, limits); });
}

void WriteNpz(const std::filesystem::path& path, const NamedTensors& arrays) {
  WriteFileAtomically(path.string(), [&](int descriptor) {
    ZipWriter archive(descriptor);
    std::set<std::string_view> keys;
    for (const auto& [key, tensor] : arrays) {
      try {
        if (!keys.insert(key).second) Fail("the key occurs twice");
        AddMember(archive, key, tensor);
      } catch (...) {
        RethrowWithContext(fmt::format("array '{}'", key));
      }
    }
    archive.Finish();
  });
}

}  // namespace tfmini
