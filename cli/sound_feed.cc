#include "cli/sound_feed.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>
#include <span>

#include "cli/errors.h"
#include "cli/memory_file.h"
#include "cli/shapes.h"
#include "cli/text.h"
#include "cli/values.h"

namespace tfmini::cli {
namespace {

// Gives [frames, channels].
std::optional<Tensor> DecodeSound(std::string_view bytes, const Limits& limits) {
  MemoryFile file{bytes};
  SF_VIRTUAL_IO io = {.get_filelen = [](void* in) -> sf_count_t { return std::ssize(MemoryFile::At(in).bytes); },
                      .seek = [](sf_count_t offset, int whence, void* in) -> sf_count_t {
                        return MemoryFile::At(in).Seek(offset, whence);
                      },
                      .read = [](void* buffer, sf_count_t count, void* in) -> sf_count_t {
                        return MemoryFile::At(in).Read(buffer, count);
                      },
                      .write = nullptr,
                      .tell = [](void* in) -> sf_count_t { return MemoryFile::At(in).position; }};
  SF_INFO info = {};
  static std::mutex opening;  // Why a file could not be opened is global.
  std::unique_lock lock(opening);
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound(sf_open_virtual(&io, SFM_READ, &info, &file), sf_close);
  if (!sound && sf_error(nullptr) == SF_ERR_UNRECOGNISED_FORMAT) return std::nullopt;
  if (!sound) Refuse("cannot decode the sound: {}", sf_strerror(nullptr));
  lock.unlock();
  constexpr sf_count_t kFramesAtOnce = 4096;
  std::vector<float> samples;
  std::vector<float> block(kFramesAtOnce * info.channels);
  while (const sf_count_t frames = sf_readf_float(sound.get(), block.data(), kFramesAtOnce)) {
    samples.insert(samples.end(), block.begin(), block.begin() + frames * info.channels);
    if (samples.size() * sizeof(float) > limits.unpacked_bytes) {
      throw Error(ErrorCode::kResourceExhausted,
                  "the sound passes the limit unpacked_bytes; raise it with Limits::unpacked_bytes");
    }
  }
  const int64_t frames = std::ssize(samples) / info.channels;
  if (sf_error(sound.get()) != SF_ERR_NO_ERROR) Refuse("cannot decode the sound: {}", sf_strerror(sound.get()));
  const bool is_counted = (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC && info.frames != SF_COUNT_MAX;
  if (is_counted && frames < info.frames) Refuse("the sound is cut off after {} of {} samples", frames, info.frames);
  return Tensor::From<float>({frames, info.channels}, samples);
}

Tensor ChannelsFirst(const Tensor& sound) {
  Tensor planes(DType::kFloat32, {sound.dim(1), sound.dim(0)});
  for (int64_t i = 0; i < sound.size(); ++i)
    planes.data<float>()[i % sound.dim(1) * sound.dim(0) + i / sound.dim(1)] = sound.data<float>()[i];
  return planes;
}

Tensor Arranged(const Tensor& sound, const PartialShape& wanted, std::vector<std::string>& warnings) {
  const int64_t frames = sound.dim(0);
  const int64_t channels = sound.dim(1);
  if (channels == 1 && Fits({frames}, wanted)) return sound.Reshaped({frames});
  if (channels == 1 && Fits({1, frames}, wanted)) {
    if (frames != 1 && Fits({frames, 1}, wanted))
      warnings.push_back(fmt::format(
          "the input's shape leaves the layout open, so the sound is fed as a batch of one, [1,{}]", frames));
    return sound.Reshaped({1, frames});
  }
  if (Fits(sound.shape(), wanted)) return sound;
  if (Fits({1, frames, channels}, wanted)) return sound.Reshaped({1, frames, channels});
  if (Fits({1, channels, frames}, wanted)) return ChannelsFirst(sound).Reshaped({1, channels, frames});
  if (wanted && wanted->rank() == 2 && (*wanted)[0] == channels && Fits({channels, frames}, wanted))
    return ChannelsFirst(sound);
  Refuse("the sound has {} of {}, which do not fit the input's shape", Counted(channels, "channel"),
         Counted(frames, "sample"));
}

}  // namespace

std::optional<Tensor> SoundFeed(std::string_view bytes, const TensorInfo& input, const Limits& limits,
                                std::vector<std::string>& warnings) {
  const std::optional<Tensor> sound = DecodeSound(bytes, limits);
  if (!sound) return std::nullopt;
  Tensor feed = Arranged(*sound, input.shape, warnings);
  if (input.dtype == DType::kInvalid || HasFractions(input.dtype)) return feed;
  if (input.dtype != DType::kInt16)
    Refuse("a sound is fed as floats or as int16; prepare other types yourself, as a .npy");
  for (float& sample : std::span(feed.data<float>(), feed.size()))
    sample = std::clamp(std::round(sample * 32768), -32768.0F, 32767.0F);
  return feed.As(DType::kInt16);
}

}  // namespace tfmini::cli
