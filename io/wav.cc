#include "io/wav.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/tensors.h"
#include "core/work.h"

namespace tfmini {
namespace {

constexpr size_t kRiffHeaderBytes = 12;
constexpr size_t kChunkHeaderBytes = 8;
constexpr uint32_t kFormatBytes = 16;
constexpr uint32_t kPcm = 1;
constexpr uint32_t kExtensible = 0xfffe;  // The true encoding is at kSubformatAt.
constexpr size_t kSubformatAt = 24;
constexpr uint32_t kSampleBytes = 2;
constexpr float kFullScale = 32768;

uint32_t ReadLittleEndian(std::string_view bytes, size_t at, int count) {
  uint32_t value = 0;
  for (int i = 0; i < count; ++i) value |= uint32_t{static_cast<uint8_t>(bytes[at + i])} << (8 * i);
  return value;
}

void AppendLittleEndian(std::string& bytes, uint32_t value, int count) {
  for (int i = 0; i < count; ++i) bytes.push_back(static_cast<char>(value >> (8 * i)));
}

struct Chunks {
  std::string_view format;
  std::string_view data;
};

Chunks FindChunks(std::string_view bytes) {
  if (bytes.size() < kRiffHeaderBytes || !bytes.starts_with("RIFF") || bytes.substr(8, 4) != "WAVE") {
    Fail("these {} bytes are no WAV file: they do not start with RIFF and WAVE", bytes.size());
  }
  std::optional<std::string_view> format;
  std::optional<std::string_view> data;
  for (size_t at = kRiffHeaderBytes; !format || !data;) {
    if (at + kChunkHeaderBytes > bytes.size()) Fail("the WAV file has no {} chunk", format ? "data" : "format");
    const std::string_view name = bytes.substr(at, 4);
    const size_t size = ReadLittleEndian(bytes, at + 4, 4);
    const std::string_view body = bytes.substr(at + kChunkHeaderBytes, size);
    if (body.size() < size) {
      Fail("the WAV file is cut short: the chunk at byte {} needs {} bytes, found {}", at, size, body.size());
    }
    if (name == "fmt ") format = body;
    if (name == "data") data = body;
    at += kChunkHeaderBytes + size;
    // A zero pads a chunk of odd size, but not every writer knows that.
    if (size % 2 == 1 && at < bytes.size() && bytes[at] == '\0') ++at;
  }
  return {*format, *data};
}

}  // namespace

Sound DecodeWav(std::string_view bytes) {
  const auto [format, data] = FindChunks(bytes);
  if (format.size() < kFormatBytes)
    Fail("the WAV format chunk has {} bytes, but needs {}", format.size(), kFormatBytes);
  uint32_t encoding = ReadLittleEndian(format, 0, 2);
  if (encoding == kExtensible && format.size() >= kSubformatAt + 2)
    encoding = ReadLittleEndian(format, kSubformatAt, 2);
  const uint32_t channels = ReadLittleEndian(format, 2, 2);
  const uint32_t frame_bytes = ReadLittleEndian(format, 12, 2);
  const uint32_t bits = ReadLittleEndian(format, 14, 2);
  if (encoding != kPcm || bits != 8 * kSampleBytes) {
    Fail("the WAV file has encoding {} with {} bits a sample; convert it to 16-bit PCM", encoding, bits);
  }
  if (channels == 0 || frame_bytes != channels * kSampleBytes) {
    Fail("the WAV header gives {} bytes for a frame of {} channels", frame_bytes, channels);
  }
  if (data.size() / kSampleBytes * sizeof(float) > CurrentLimits().unpacked_bytes) {
    FailPastLimit(&Limits::unpacked_bytes, fmt::format("a sound of {} float32 samples", data.size() / kSampleBytes));
  }
  Sound sound = {AllocateTensor(DType::kFloat32, {static_cast<int64_t>(data.size() / frame_bytes), channels}),
                 ReadLittleEndian(format, 4, 4)};
  float* samples = sound.samples.data<float>();
  for (int64_t i = 0; i < sound.samples.size(); ++i) {
    samples[i] = static_cast<int16_t>(ReadLittleEndian(data, i * kSampleBytes, kSampleBytes)) / kFullScale;
  }
  return sound;
}

std::string EncodeWav(const Sound& sound) {
  RequireRank(sound.samples, 2, "audio");
  constexpr int64_t kLargest = std::numeric_limits<uint32_t>::max();
  constexpr int64_t kBytesBeforeData = 4 + 2 * kChunkHeaderBytes + kFormatBytes;
  const int64_t channels = sound.samples.dim(1);
  if (channels < 1 || channels > std::numeric_limits<int16_t>::max())
    Fail("a WAV file cannot have {} channels", channels);
  if (sound.sample_rate < 1 || sound.sample_rate > kLargest) Fail("{} is no valid sample rate", sound.sample_rate);
  const int64_t data_bytes = sound.samples.size() * kSampleBytes;
  if (data_bytes > kLargest - kBytesBeforeData)
    Fail("audio of shape {} exceeds a WAV file's 4 GB", sound.samples.shape());

  std::string bytes = "RIFF";
  bytes.reserve(kChunkHeaderBytes + kBytesBeforeData + data_bytes);
  AppendLittleEndian(bytes, kBytesBeforeData + data_bytes, 4);
  bytes += "WAVEfmt ";
  AppendLittleEndian(bytes, kFormatBytes, 4);
  AppendLittleEndian(bytes, kPcm, 2);
  AppendLittleEndian(bytes, channels, 2);
  AppendLittleEndian(bytes, sound.sample_rate, 4);
  AppendLittleEndian(bytes, sound.sample_rate * channels * kSampleBytes, 4);
  AppendLittleEndian(bytes, channels * kSampleBytes, 2);
  AppendLittleEndian(bytes, 8 * kSampleBytes, 2);
  bytes += "data";
  AppendLittleEndian(bytes, data_bytes, 4);
  const float* samples = sound.samples.data<float>();
  for (int64_t i = 0; i < sound.samples.size(); ++i) {
    const float level = std::isnan(samples[i]) ? 0 : std::round(samples[i] * kFullScale);
    AppendLittleEndian(bytes, static_cast<int32_t>(std::clamp(level, -kFullScale, kFullScale - 1)), kSampleBytes);
  }
  return bytes;
}

}  // namespace tfmini
