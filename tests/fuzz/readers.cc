// The targets that hand a file to the public API.
#include <zlib.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/errors.h"
#include "tests/fuzz/targets.h"
#include "tfmini/io.h"
#include "tfmini/tfmini.h"

namespace tfmini::fuzz {
namespace {

Seeds FilesIn(const std::string& folder, const std::set<std::string>& extensions) {
  Seeds files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(TFMINI_SOURCE_DIR "/tests/data/" + folder)) {
    if (extensions.contains(entry.path().extension())) files.push_back(ReadBytes(entry.path()));
  }
  std::ranges::sort(files);
  return files;
}

void InspectModel(std::string_view input) {
  Model::FromBytes(input.data(), input.size(), {.restore = false, .limits = kLimits}).Inspect();
}

// For each file that is replaced, what is then loaded.
const std::map<std::string, std::string> kModelOfFile = {
    {"bundle/export.meta", "bundle"},
    {"ops.pb", "frozen.pb"},
    {"ops.pbtxt", "frozen.pb"},
    {"saved_v1/saved_model.pb", "saved_v1"},
    {"saved_v2/saved_model.pb", "saved_v2"},
    {"table/words.txt", "table/frozen.pb"},
    {"v1/model.ckpt-7", "v1"},
    {"v2/checkpoint", "v2"},
    {"v2/model.ckpt-7.index", "v2"},
    {"v2/model.ckpt-7.meta", "v2"},
};

Seeds FolderSeeds() {
  Seeds seeds;
  for (const auto& [file, model] : kModelOfFile) {
    seeds.push_back(Labelled{file, ReadBytes(ScratchModels() / file)}.Joined());
  }
  return seeds;
}

void LoadFolder(std::string_view input) {
  const Labelled file = Labelled::Of(input);
  const auto model = kModelOfFile.find(file.label);
  if (model == kModelOfFile.end()) Fail("no model has the file {}", file.label);
  LoadOptions options{.limits = kLimits, .timeout_seconds = kTimeoutSeconds};
  if (file.label.starts_with("ops.")) options.op_lists = {ScratchModels() / file.label};
  WithFile(file.label, file.bytes, [&] { Model::Load(ScratchModels() / model->second, options).Inspect(); });
}

void LoadArchive(std::string_view input) {
  Model::FromBytes(input.data(), input.size(), {.limits = kLimits, .timeout_seconds = kTimeoutSeconds});
}

void DecodeArrays(std::string_view input) {
  DetectDataFormat(input) == DataFormat::kNpz ? void(DecodeNpz(input, kLimits)) : void(DecodeNpy(input, kLimits));
}

// Or libpng would refuse nearly every mutation. A chunk is a length, a name, the data and a checksum of those two.
void RenewPngChecksums(std::vector<char>& file) {
  const auto big_endian = [&](size_t at) { return reinterpret_cast<Bytef*>(file.data()) + at; };
  for (size_t at = 8; at + 12 <= file.size();) {
    size_t size = 0;
    for (int i = 0; i < 4; ++i) size = size << 8 | *big_endian(at + i);
    if (size > file.size() - at - 12) return;
    const uLong checksum = crc32(0, big_endian(at + 4), size + 4);
    for (int i = 0; i < 4; ++i) *big_endian(at + 8 + size + i) = checksum >> (24 - 8 * i);
    at += size + 12;
  }
}

void DecodeAnyPicture(std::string_view input) {
  std::vector<char> file(input.begin(), input.end());
  if (DetectDataFormat(input) == DataFormat::kPng) RenewPngChecksums(file);
  const int channels = static_cast<int>(file.size() % 4) + 1;
  ResizePicture(DecodePicture({file.data(), file.size()}, channels, kLimits), 3, 5);
}

}  // namespace

const Target kModels = {"models", Target::Form::kBytes,
                        [] {
                          Seeds seeds = FilesIn("models", {".pb", ".pbtxt", ".meta", ".gz"});
                          std::ranges::move(FilesIn("exports", {".pb", ".meta"}), std::back_inserter(seeds));
                          return seeds;
                        },
                        InspectModel};
const Target kFolders = {"folders", Target::Form::kLabelled, FolderSeeds, LoadFolder};
const Target kArchives = {"archives", Target::Form::kBytes,
                          [] {
                            return FilesIn("exports", {".zip", ".tar"});
                          },
                          LoadArchive};
const Target kArrays = {"arrays", Target::Form::kBytes, [] { return FilesIn("io", {".npy", ".npz"}); }, DecodeArrays};
const Target kPictures = {"pictures", Target::Form::kBytes,
                          [] {
                            return FilesIn("io", {".png", ".jpg", ".gif", ".bmp"});
                          },
                          DecodeAnyPicture};

}  // namespace tfmini::fuzz
