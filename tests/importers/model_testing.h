// For tests on the models that tools/make_test_models.py writes.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "core/tensors.h"
#include "tests/io/file_testing.h"
#include "tests/support/graph_builder.h"
#include "tfmini/tfmini.h"

namespace tfmini {

inline std::string TestModel(const std::string& name) { return TFMINI_SOURCE_DIR "/tests/data/models/" + name; }

// Those of tools/make_test_exports.py.
inline std::string TestExport(const std::string& name) { return TFMINI_SOURCE_DIR "/tests/data/exports/" + name; }

inline Session OneThread(const Model& model) { return Session(model, {.device = "cpu", .threads = 1}); }

// Most models compute [1, 10, 100] @ [[1, 2], [3, 4], [5, 6]] + [0.5, -0.5].
inline std::vector<float> Affine(const Model& model, const std::string& input = "x", const std::string& output = "y") {
  return OneThread(model).Run({{input, Tensor::From<float>({1, 3}, {1, 10, 100})}}, {output})[0].ToVector<float>();
}
inline auto IsAffine(float scale = 1) { return testing::ElementsAre(531.5F * scale, 641.5F * scale); }

// The others look words up in the vocabulary apple, banana, cherry.
inline std::vector<int64_t> LookUp(const Model& model, const std::string& input = "words",
                                   const std::string& output = "ids") {
  const Tensor words = Tensor::From<std::string>({3}, {"cherry", "mango", "apple"});
  return OneThread(model).Run({{input, words}}, {output})[0].ToVector<int64_t>();
}
inline auto IsLookedUp() { return testing::ElementsAre(2, -1, 0); }

// Compares each array of an .npz with the model's tensor of that name.
inline void ExpectAnswers(const Model& model, const std::string& answers) {
  Session session = OneThread(model);
  const NamedTensors arrays = ReadNpz(TestModel(answers));
  ASSERT_FALSE(arrays.empty());
  for (const auto& [name, expected] : arrays) {
    Tensor got = session.Run({}, {name})[0];
    if (got.dtype() == DType::kBFloat16) got = got.As(DType::kFloat32);
    if (got.dtype() != StorageType(got.dtype())) got = Reinterpreted(got, StorageType(got.dtype()), got.shape());
    EXPECT_TRUE(AreIdentical(got, expected)) << name;
  }
}

// Everything that loading the model warned of.
inline std::string Warnings(const Model& model) {
  std::string text;
  for (const Message& message : OneThread(model).TakeMessages()) text += message.text + "\n";
  return text;
}

// The message of the Error that loading throws.
inline std::string Refusal(const std::string& path, const LoadOptions& options = {}) {
  return test::ErrorOf([&] { Model::Load(path, options); });
}

template <class... Words>
auto Says(const Words&... words) {
  return testing::AllOf(testing::HasSubstr(words)...);
}

inline std::string Replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, testing::HasSubstr(from));
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

class ModelFolderTest : public FolderTest {
 protected:
  // Returns the path of the copy.
  std::string Copy(const std::string& name) const {
    std::filesystem::copy(TestModel(name), Path(name), std::filesystem::copy_options::recursive);
    return Path(name);
  }
};

}  // namespace tfmini
