// The ops that decode and encode pictures.
#include <algorithm>
#include <limits>

#include "io/codecs.h"
#include "kernels/cpu/codecs/register.h"
#include "kernels/cpu/sparse/rows.h"
#include "kernels/cpu/text/strings.h"
#include "registry/ops/ids.h"
#include "tfmini/io.h"

namespace tfmini {
namespace {

const std::string& Contents(const KernelContext& context) {
  RequireRank(context.input(0), 0, "contents");
  return Strings(context.input(0))[0];
}

// Floats lie in [0, 1]. TensorFlow widens 8 bits to 16 by a shift.
Tensor Rescaled(const Tensor& picture, DType dtype, const KernelContext& context) {
  if (picture.dtype() == dtype) return picture;
  Tensor out = context.Scratch(dtype, picture.shape());
  Dispatch(TypeList<uint8_t, uint16_t>(), picture.dtype(), [&]<class T>() {
    const std::span<const T> samples(picture.data<T>(), picture.size());
    if (dtype == DType::kUInt16) {
      std::ranges::transform(samples, out.data<uint16_t>(), [](T sample) { return sample << 8; });
    } else {
      constexpr float kScale = 1.0F / std::numeric_limits<T>::max();
      std::ranges::transform(samples, out.data<float>(), [](T sample) { return sample * kScale; });
    }
  });
  return out;
}

PictureWindow WindowFrom(const Tensor& box) {
  if (box.shape() != Shape{4}) Fail("crop_window must have shape [4], not {}", box.shape());
  return {IntAt(box, 0), IntAt(box, 1), IntAt(box, 2), IntAt(box, 3)};
}

// The format is told from the bytes. DecodeJpeg, DecodePng and DecodeGif each take all three.
class DecodeKernel : public Kernel {
 public:
  explicit DecodeKernel(const NodeView& node)
      : op_(node.op), animates_(node.attrs.Has("expand_animations") && node.attrs.Bool("expand_animations")) {
    const AttrMap& attrs = node.attrs;
    const int64_t channels = attrs.Has("channels") ? attrs.Int("channels") : 3;
    if (channels < 0 || channels == 2 || channels > 4) Fail("channels must be 0, 1, 3 or 4, not {}", channels);
    channels_ = static_cast<int>(channels);
    jpeg_ = {.channels = channels_, .dct_method = DctMethod::kFast};
    if (!attrs.Has("ratio")) return;
    const int64_t ratio = attrs.Int("ratio");
    if (ratio != 1 && ratio != 2 && ratio != 4 && ratio != 8) Fail("the ratio must be 1, 2, 4 or 8, not {}", ratio);
    jpeg_.ratio = static_cast<int>(ratio);
    jpeg_.fancy_upsampling = attrs.Bool("fancy_upscaling");
    jpeg_.allow_truncated = attrs.Bool("try_recover_truncated");
    if (attrs.Choice("dct_method", {"INTEGER_ACCURATE", "INTEGER_FAST", ""}) == 0)
      jpeg_.dct_method = DctMethod::kAccurate;
  }

  void Run(KernelContext& context) override {
    const DType dtype = context.output_type(0);
    if (context.num_inputs() > 1) jpeg_.window = WindowFrom(context.input(1));
    Tensor picture = Decode(Contents(context), dtype);
    if (op_ == op::kDecodeGif && picture.rank() == 3) picture = ViewOf(picture, Concatenated({1}, picture.shape()));
    context.SetOutput(0, Rescaled(picture, dtype, context));
  }

 private:
  Tensor Decode(std::string_view bytes, DType dtype) const {
    const bool general = op_ != op::kDecodeBmp && op_ != op::kDecodeAndCropJpeg;
    if (DetectDataFormat(bytes) == DataFormat::kJpeg) {
      Require(op_ != op::kDecodeBmp, "JPEG");
      return DecodeJpeg(bytes, jpeg_);
    }
    if (DetectDataFormat(bytes) == DataFormat::kPng) {
      Require(general, "PNG");
      return DecodePng(
          bytes,
          {.channels = channels_, .dtype = dtype == DType::kUInt8 ? dtype : DType::kUInt16, .unscaled_alpha = true});
    }
    if (bytes.starts_with("GIF8")) {
      Require(general, "GIF");
      return Gif(bytes);
    }
    if (!bytes.starts_with("BM")) Fail("the {} bytes are no JPEG, PNG, GIF or BMP picture", bytes.size());
    Require(op_ == op::kDecodeBmp || op_ == op::kDecodeImage, "BMP");
    return DecodeBmp(bytes, channels_);
  }

  Tensor Gif(std::string_view bytes) const {
    if (channels_ != 0 && channels_ != 3) Fail("a GIF gives 3 channels, not {}", channels_);
    Tensor film = DecodeGif(bytes, op_ == op::kDecodeImage && !animates_);
    if (animates_ || op_ == op::kDecodeGif) return film;
    if (film.dim(0) != 1) Fail("the GIF has {} frames; only DecodeGif and DecodeImage take animations", film.dim(0));
    return ViewOf(film, SubShape(film.shape(), 1, 4));
  }

  static void Require(bool accepted, std::string_view format) {
    if (!accepted) Fail("the picture is a {}, which this op does not take; DecodeImage does", format);
  }

  Op op_;
  bool animates_;
  int channels_;
  JpegDecodeOptions jpeg_;
};

void ExtractJpegShape(KernelContext& context) {
  const PictureHeader header = ReadJpegHeader(Contents(context));
  SetIntegers(context, 0, Shape{header.height, header.width, header.channels});
}

int NarrowAttr(const NodeView& node, std::string_view name) {
  const int64_t value = node.attrs.Int(name);
  if (value != static_cast<int>(value)) Fail("{} is {}, which is out of range", name, value);
  return static_cast<int>(value);
}

class EncodeJpegKernel : public Kernel {
 public:
  explicit EncodeJpegKernel(const NodeView& node)
      : format_(node.attrs.String("format")),
        options_{.quality = NarrowAttr(node, "quality"),
                 .progressive = node.attrs.Bool("progressive"),
                 .optimize_size = node.attrs.Bool("optimize_size"),
                 .chroma_downsampling = node.attrs.Bool("chroma_downsampling"),
                 .density_per_cm = node.attrs.Choice("density_unit", {"in", "cm"}) == 1,
                 .x_density = NarrowAttr(node, "x_density"),
                 .y_density = NarrowAttr(node, "y_density"),
                 .xmp_metadata = node.attrs.String("xmp_metadata")} {}

  void Run(KernelContext& context) override {
    const Tensor& picture = context.input(0);
    RequireRank(picture, 3, "the image");
    if (!format_.empty() && picture.dim(2) != (format_ == "rgb" ? 3 : 1)) {
      Fail("the format '{}' does not fit an image of shape {}", format_, picture.shape());
    }
    context.SetOutput(0, Tensor::Scalar(EncodeJpeg(picture, options_)));
  }

 private:
  std::string format_;
  JpegEncodeOptions options_;
};

void EncodeJpegVariableQuality(KernelContext& context) {
  RequireRank(context.input(1), 0, "quality");
  context.SetOutput(0, Tensor::Scalar(EncodeJpeg(context.input(0), {.quality = *context.input(1).data<int32_t>()})));
}

class EncodePngKernel : public Kernel {
 public:
  explicit EncodePngKernel(const NodeView& node) : compression_(NarrowAttr(node, "compression")) {}

  void Run(KernelContext& context) override {
    const Tensor& pictures = context.input(0);
    RequireMinRank(pictures, 3, "the image");
    if (pictures.size() == 0) Fail("the image has shape {}, which is empty", pictures.shape());
    const Shape one = SubShape(pictures.shape(), pictures.rank() - 3, pictures.rank());
    Tensor& out = context.Allocate(0, SubShape(pictures.shape(), 0, pictures.rank() - 3));
    for (int64_t i = 0; i < out.size(); ++i) {
      out.data<std::string>()[i] = EncodePng(ViewOf(pictures, one, i * one.num_elements()), compression_);
    }
  }

 private:
  int compression_;
};

}  // namespace

void RegisterCodecKernels(KernelTable& kernels) {
  const KernelTraits decoding = {.types = {DType::kUInt8, DType::kUInt16, DType::kFloat32}, .type_attr = "dtype"};
  for (const char* op : {"DecodePng", "DecodeGif", "DecodeBmp", "DecodeImage"}) kernels.Add<DecodeKernel>(op, decoding);
  for (const char* op : {"DecodeJpeg", "DecodeAndCropJpeg"}) {
    kernels.Add<DecodeKernel>(
        op, {.limits = "a cut-off file needs try_recover_truncated, whatever acceptable_fraction is"});
  }
  kernels.Add("ExtractJpegShape", ExtractJpegShape);
  kernels.Add<EncodeJpegKernel>("EncodeJpeg");
  kernels.Add("EncodeJpegVariableQuality", EncodeJpegVariableQuality);
  kernels.Add<EncodePngKernel>("EncodePng", {.types = {DType::kUInt8, DType::kUInt16}});
}

}  // namespace tfmini
