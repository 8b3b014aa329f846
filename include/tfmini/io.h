// Tensors to and from files: NumPy's .npy and .npz, and pictures.
//
// Threads may call these functions at once. Each throws Error for a file that cannot be read, is damaged, is of
// another kind or passes `limits`. A file is written whole or not at all: after a failure or an interruption, an
// earlier file of that name is as it was.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "tfmini/export.h"
#include "tfmini/limits.h"
#include "tfmini/tensor.h"

namespace tfmini {

// A file's content as it is, for a string input or for the Decode functions. The path may name a pipe.
TFMINI_API std::string ReadBytes(const std::filesystem::path& path, const Limits& limits = {});
TFMINI_API void WriteBytes(const std::filesystem::path& path, std::string_view bytes);

// A text's lines as a vector of UTF-8 strings, without their ends. A byte order mark tells the encoding, and is
// dropped.
TFMINI_API Tensor DecodeLines(std::string_view bytes, const Limits& limits = {});

enum class DataFormat { kUnknown, kNpy, kNpz, kPng, kJpeg, kGif, kBmp };

// Judges by the first bytes alone.
TFMINI_API DataFormat DetectDataFormat(std::string_view bytes);

// Every version, byte order and memory order. 'S' strings come as they are and 'U' strings as UTF-8, both without
// the zeros that pad them. Pickled objects and records are refused.
TFMINI_API Tensor ReadNpy(const std::filesystem::path& path, const Limits& limits = {});
TFMINI_API Tensor DecodeNpy(std::string_view bytes, const Limits& limits = {});

// Strings become an 'S' array. That cannot keep a zero byte at a string's end, so such a string is an Error. NumPy
// lacks bfloat16 and float8, which are written as float32, and the quantised types, which are written as their
// integers.
TFMINI_API void WriteNpy(const std::filesystem::path& path, const Tensor& tensor);

// The arrays under their keys, in the archive's order. It may be stored or deflated, and zip64.
TFMINI_API NamedTensors ReadNpz(const std::filesystem::path& path, const Limits& limits = {});
TFMINI_API NamedTensors DecodeNpz(std::string_view bytes, const Limits& limits = {});

// Uncompressed, like numpy.savez, with the types of WriteNpy. The names must differ.
TFMINI_API void WriteNpz(const std::filesystem::path& path, const NamedTensors& arrays);

// A picture is a uint8 or uint16 tensor [height, width, channels]: 1 channel for grey, 3 for RGB, and 2 or 4 with
// alpha.

// Reads a PNG, JPEG, GIF or BMP of any colour model and depth as uint8, and turns it upright as its EXIF data says.
// Alpha that is not asked for is dropped. Throws Error with kUnsupported if tfmini was built without the codecs.
TFMINI_API Tensor ReadPicture(const std::filesystem::path& path, int channels = 3, const Limits& limits = {});
TFMINI_API Tensor DecodePicture(std::string_view bytes, int channels = 3, const Limits& limits = {});

// The same, but a 16-bit PNG gives uint16, and so keeps its low bits.
TFMINI_API Tensor ReadPictureAtFullDepth(const std::filesystem::path& path, int channels = 3,
                                         const Limits& limits = {});
TFMINI_API Tensor DecodePictureAtFullDepth(std::string_view bytes, int channels = 3, const Limits& limits = {});

// With this many channels, and turned upright from an EXIF or TIFF orientation of 1 to 8. The type stays.
TFMINI_API Tensor ArrangePicture(const Tensor& picture, int channels, int orientation = 1);

TFMINI_API void WritePng(const std::filesystem::path& path, const Tensor& picture);

// Bilinear, with a filter that widens when the picture shrinks, so that every pixel counts. The type stays.
TFMINI_API Tensor ResizePicture(const Tensor& picture, int64_t height, int64_t width);

// A serialised tf.Example. Each feature holds strings, floats or integers, in any shape.
TFMINI_API std::string EncodeExample(const NamedTensors& features);

}  // namespace tfmini
