// Real architectures with seeded weights, written as TensorFlow freezes them. The same arguments give the same model.
// The graphs take any batch size; `batch` only sizes the sample feeds.
#pragma once

#include <string>
#include <vector>

#include "bench/models/graph_writer.h"

namespace tfmini::bench {

struct SeededModel {
  GraphWriter graph;
  NamedTensors feeds;
  std::vector<std::string> fetches;
};

constexpr int64_t kPictureSide = 224;

// From "input" [batch, side, side, 3] to "logits" and "probabilities" [batch, 1001]. Batch norms are not folded.
SeededModel ResNet50(int64_t batch = 1);
SeededModel MobileNetV2(int64_t batch = 1);
SeededModel EfficientNetB0(int64_t batch = 1, int64_t side = kPictureSide);
SeededModel DenseNet121(int64_t batch = 1, int64_t side = kPictureSide);
SeededModel ConvNeXtTiny(int64_t batch = 1, int64_t side = kPictureSide);

// From "input" to "logits": a picture, 16 frames, and a second of sound.
SeededModel VitSmall(int64_t batch = 1, int64_t side = kPictureSide);
SeededModel VideoClassifier(int64_t batch = 1, int64_t side = 112);
SeededModel KeywordSpotter(int64_t batch = 1);

// From "input" to an "output" of the same size, with other channels. `rank` is 2 or 3.
SeededModel UNet(int rank, int64_t batch, int64_t side);
SeededModel StyleTransfer(int64_t batch = 1, int32_t side = 256);
SeededModel Segmenter(int64_t batch = 1, int32_t side = 256);
SeededModel WaveNet(int64_t batch = 1, int64_t samples = 8192);
SeededModel CausalTransformer(int64_t batch = 1, int32_t tokens = 1024);

// From "input" [batch, 100] to "output" [batch, side, side, 3], by transposed convolutions.
SeededModel Generator(int64_t batch = 1, int64_t side = 64);

// From 26 "ids" and 13 "numbers" for each candidate to "scores" [batch, candidates].
SeededModel Recommender(int64_t batch = 1, int32_t candidates = 256);

// The defaults are BERT-base's.
struct BertSizes {
  int32_t batch = 1;
  int32_t tokens = 128;
  int32_t layers = 12;
  int32_t hidden = 768;
  int32_t heads = 12;
  int32_t vocabulary = 30522;
};

// From "input_ids", "input_mask" and "segment_ids" [batch, tokens] to "pooled" [batch, hidden] and "sequence".
SeededModel Bert(const BertSizes& sizes = {});

// The forms have the same weights, and so the same answers.
enum class LstmForm : uint8_t { kCudnnRnn, kTensorArrayLoop, kTensorListLoop };

struct LstmSizes {
  int32_t batch = 1;
  int32_t steps = 100;  // Of the sample feed.
  int32_t features = 128;
  int32_t units = 256;
  int32_t layers = 2;
};

// From "input" [batch, steps, features] to "last" [batch, units] and "sequence" [batch, steps, units].
SeededModel Lstm(LstmForm form, const LstmSizes& sizes = {});

struct GruSizes {
  int32_t batch = 1;
  int32_t steps = 100;  // Of the sample feed, in which each item is a step shorter than the one before.
  int32_t features = 80;
  int32_t units = 256;
  int32_t layers = 2;
};

// bidirectional_dynamic_rnn over GRUCells, from "input" [batch, steps, features] and "lengths" [batch] to "sequence"
// [batch, steps, 2 * units] and "state" [batch, 2 * units].
SeededModel BidirectionalGru(const GruSizes& sizes = {});

struct SsdSizes {
  int32_t batch = 1;
  int32_t side = 300;  // That a picture is resized to.
  int32_t classes = 90;
  int32_t detections = 100;
};

// From "image_tensor", uint8 [batch, height, width, 3], to "detection_boxes" [batch, detections, 4],
// "detection_scores", "detection_classes" and "num_detections". Loops over the batch resize each picture and suppress
// class by class.
SeededModel SsdMobileNetV1(const SsdSizes& sizes = {});

struct OpenPoseSizes {
  int32_t batch = 1;
  int32_t side = 184;  // Of the sample feed.
  int32_t stages = 6;
};

// From "image" [batch, height, width, 3] to the affinity "fields" (38 channels) and the "heatmaps" (19), at an eighth
// of the size.
SeededModel OpenPose(const OpenPoseSizes& sizes = {});

// Dense layers of five nodes each, from "input" to "output": little but the cost of a call.
SeededModel TinyMlp(int64_t batch = 1, int layers = 4, int64_t width = 64);

}  // namespace tfmini::bench
