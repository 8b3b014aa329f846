// Finds circles, squares and triangles in a picture, prints them and writes the picture with their boxes.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <exception>

#include "tfmini/io.h"
#include "tfmini/tfmini.h"

namespace {

struct Label {
  const char* name;
  std::array<uint8_t, 3> color;
};

// The model numbers its classes from 1.
constexpr std::array<Label, 3> kLabels = {{
    {"circle", {255, 48, 48}},
    {"square", {0, 200, 0}},
    {"triangle", {48, 96, 255}},
}};

// In pixels, edges included.
struct Box {
  int top, left, bottom, right;
};

// The model gives the edges as fractions of the picture's size.
Box ToPixels(const float* edges, const tfmini::Tensor& picture) {
  const auto pixel = [&](float fraction, int axis) {
    const auto size = static_cast<int>(picture.dim(axis));
    return std::clamp(static_cast<int>(std::lround(fraction * size)), 0, size - 1);
  };
  return {pixel(edges[0], 0), pixel(edges[1], 1), pixel(edges[2], 0), pixel(edges[3], 1)};
}

void DrawOutline(const Box& box, const Label& label, tfmini::Tensor& picture) {
  constexpr int kThickness = 2;
  for (int y = box.top; y <= box.bottom; ++y) {
    for (int x = box.left; x <= box.right; ++x) {
      if (std::min({y - box.top, box.bottom - y, x - box.left, box.right - x}) >= kThickness) continue;
      std::copy(label.color.begin(), label.color.end(), picture.data<uint8_t>() + (y * picture.dim(1) + x) * 3);
    }
  }
}

void Detect(const char* model_path, const char* picture_path, const char* result_path) {
  tfmini::Session session(tfmini::Model::Load(model_path));
  tfmini::Tensor picture = tfmini::ReadPicture(picture_path);
  const tfmini::Tensor batch = picture.Reshaped({1, picture.dim(0), picture.dim(1), 3});
  const std::vector<tfmini::Tensor> results = session.Run(
      {{"image_tensor", batch}}, {"num_detections", "detection_classes", "detection_scores", "detection_boxes"});

  const auto count = static_cast<int>(results[0].data<float>()[0]);
  const auto* classes = results[1].data<float>();
  const auto* scores = results[2].data<float>();
  const auto* boxes = results[3].data<float>();
  std::printf("Found %d in %s:\n", count, picture_path);
  for (int i = 0; i < count; ++i) {
    const Label& label = kLabels.at(static_cast<int>(classes[i]) - 1);
    const Box box = ToPixels(&boxes[4 * i], picture);
    std::printf("  %-8s  score %.2f  x %d to %d, y %d to %d\n", label.name, scores[i], box.left, box.right, box.top,
                box.bottom);
    DrawOutline(box, label, picture);
  }
  tfmini::WritePng(result_path, picture);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("Usage: tfmini-detect MODEL PICTURE OUT.png\n", stderr);
    return 2;
  }
  try {
    Detect(argv[1], argv[2], argv[3]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}
