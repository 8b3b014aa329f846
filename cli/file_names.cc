#include "cli/file_names.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <string_view>

namespace tfmini::cli {
namespace {

constexpr std::string_view kKnownExtensions =
    ".npy .npz .bin .dat .raw .pkl .pickle .h5 .hdf5 .mat .safetensors .parquet .arrow .feather .avro .tfrecord "
    ".tfrecords .pb .pbtxt .onnx .tflite .keras .txt .csv .tsv .json .jsonl .xml .yaml .yml .html .md .pdf .docx .xls "
    ".xlsx .png .jpg .jpeg .gif .bmp .tif .tiff .webp .heic .avif .svg .ppm .pgm .exr .dcm .nii .wav .flac .mp3 .ogg "
    ".opus .m4a .aac .aiff .mp4 .avi .mov .mkv .webm .zip .gz .bz2 .xz .zst .tar .7z ";
constexpr std::string_view kDomainEndings = ".com .org .net .edu .gov ";

bool HasExtensionAmong(const std::string& path, std::string_view list) {
  const std::string extension = LowerCaseExtension(path);
  return !extension.empty() && list.find(extension + ' ') != std::string_view::npos;
}

}  // namespace

std::string LowerCaseExtension(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool HasKnownExtension(const std::string& path) { return HasExtensionAmong(path, kKnownExtensions); }

bool HasExtension(const std::string& path) {
  constexpr size_t kLongest = 8;
  if (HasKnownExtension(path)) return true;
  const std::string extension = std::filesystem::path(path).extension().string();
  if (extension.size() < 2 || extension.size() > 1 + kLongest) return false;
  const auto is_all = [letters = std::string_view(extension).substr(1)](char first, char last) {
    const auto is_letter = [&](char c) { return c >= first && c <= last; };
    return is_letter(letters[0]) &&
           std::ranges::all_of(letters, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
  };
  return is_all('a', 'z') || is_all('A', 'Z');
}

bool LooksLikePath(const std::string& value) {
  if (HasKnownExtension(value)) return true;
  if (value.find_first_of(" \t\n@") != std::string::npos || value.find("://") != std::string::npos) return false;
  if (HasExtension(value)) return !HasExtensionAmong(value, kDomainEndings);
  std::error_code ignored;
  return value.starts_with('/') || value.starts_with("./") || value.starts_with("../") || value.starts_with("~/") ||
         value.ends_with('/') || std::filesystem::is_directory(std::filesystem::path(value).parent_path(), ignored);
}

}  // namespace tfmini::cli
