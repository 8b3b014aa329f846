// Prints what a detector finds in a picture: embed ../detect/shapes.pb ../detect/picture.png
#include <tfmini/tfmini.h>

#include <cstdio>

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("Usage: embed MODEL PICTURE\n", stderr);
    return 2;
  }
  tfmini::Session session(tfmini::Model::Load(argv[1]));
  const tfmini::Tensor picture = tfmini::ReadPicture(argv[2]);
  const std::vector<tfmini::Tensor> results =
      session.Run({{"image_tensor", picture.Reshaped({1, picture.dim(0), picture.dim(1), 3})}},
                  {"num_detections", "detection_classes", "detection_scores"});
  const auto count = static_cast<int>(results[0].data<float>()[0]);
  for (int i = 0; i < count; ++i) {
    std::printf("class %.0f, score %.2f\n", results[1].data<float>()[i], results[2].data<float>()[i]);
  }
  return 0;
} catch (const tfmini::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
