// The files that the command writes: their formats, and what they must not replace.
#include "tests/cli/command_testing.h"
#include "tfmini/model.h"

namespace tfmini {
namespace {

namespace fs = std::filesystem;

class Saving : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    UseIdentity("DT_FLOAT", std::nullopt);
  }

  void UseCopyOf(const std::string& model) {
    fs::copy(TFMINI_SOURCE_DIR "/tests/data/models/" + model, model_ = Path(model), fs::copy_options::recursive);
  }

  // Tries each option on the file's own name, and on links to it.
  void ExpectKept(const std::string& file, const Arguments& arguments) const {
    const std::string before = ReadBytes(file);
    fs::create_symlink(file, Path("soft"));
    fs::create_hard_link(file, Path("hard"));
    for (const char* option : {"--save", "--save-png", "--profile", "--freeze"}) {
      for (const std::string& name : {file, Path("soft"), Path("hard")}) {
        Arguments all = arguments;
        all.insert(all.end(), {option, name});
        ExpectRefusal(all, 2, "would overwrite");
        EXPECT_EQ(ReadBytes(name), before) << option << " " << name;
      }
    }
    fs::remove(Path("soft"));
    fs::remove(Path("hard"));
  }
};

TEST_F(Saving, KeepsTheGraphTheInputsAndTheOpLists) {
  ExpectKept(model_, {"--input", "x=1"});
  WriteNpy(Path("x.npy"), Tensor::Scalar(1.0F));
  ExpectKept(Path("x.npy"), {"--input", "x=" + Path("x.npy")});
  WriteNpz(Path("x.npz"), {{"x", Tensor::Scalar(1.0F)}});
  ExpectKept(Path("x.npz"), {"--input", Path("x.npz")});
  ExpectKept(Write("ops", "op { name: 'Mine' }"), {"--input", "x=1", "--op-list", Path("ops")});
}

TEST_F(Saving, KeepsEveryFileOfAModel) {
  for (const char* model : {"saved_v2", "v2"}) {
    UseCopyOf(model);
    const Arguments output = {"--output", Model::Load(model_).outputs().at(0).name};
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(model_)) {
      if (entry.is_regular_file()) ExpectKept(entry.path(), output);
    }
  }
}

TEST_F(Saving, AFolderOfAssetsThatTheGraphCannotReadIsNotItsOwn) {
  fs::create_directory(Path("assets"));
  EXPECT_EQ(RunModel({"--input", "x=3", "--save", Write("assets/y.npy", "earlier")}).status, 0);
  EXPECT_THAT(ReadNpy(Path("assets/y.npy")).ToVector<float>(), testing::ElementsAre(3));
}

TEST_F(Saving, NoTwoOptionsShareAFile) {
  fs::create_symlink("new", Path("link"));
  for (const std::string& other : {Path("new"), Path("./new"), Path("link")}) {
    ExpectRefusal({"--input", "x=1", "--profile", Path("new"), "--save", other}, 2, "which --profile writes too");
    ExpectRefusal({"--input", "x=1", "--freeze", other, "--save-png", Path("new")}, 2, "which --freeze writes too");
  }
  EXPECT_FALSE(fs::exists(Path("new")));
  EXPECT_EQ(RunModel({"--input", "x=1", "--profile", "/dev/null", "--save", "/dev/null"}).status, 0);
}

TEST_F(Saving, AFoldersResultsKeepTheModelAndTheInputs) {
  fs::create_directory(Path("in"));
  fs::create_directory(Path("out"));
  WriteNpy(Path("in/a"), Tensor::Scalar(1.0F));
  WriteNpy(Path("in/b"), Tensor::Scalar(2.0F));
  Write("out/b.npz", "an earlier result");
  for (const std::string& file : {model_, Path("in/b"), Path("out/b.npz")}) {
    const std::string before = ReadBytes(file);
    fs::create_symlink(file, Path("out/a.npz"));
    ExpectRefusal({"--input", "x=" + Path("in"), "--save", Path("out")}, 2, "would overwrite");
    EXPECT_EQ(ReadBytes(file), before);
    fs::remove(Path("out/a.npz"));
  }
}

TEST_F(Saving, TheNameSaysTheFormat) {
  EXPECT_EQ(RunModel({"--input", "x=[1,2]", "--save", Path("y.NPY")}).status, 0);
  EXPECT_THAT(ReadNpy(Path("y.NPY")).ToVector<float>(), testing::ElementsAre(1, 2));
  for (const char* name : {"y", "y_0.5", "tmp.x7Rk2PqLm0"}) {
    EXPECT_EQ(RunModel({"--input", "x=3", "--save", Path(name)}).status, 0);
    EXPECT_THAT(ReadNpz(Path(name)).at(0).second.ToVector<float>(), testing::ElementsAre(3));
  }
  // With no input, a run would end in status 1.
  for (const char* name : {"y.csv", "y.json", "y.jpg", "y.npz.gz", "y.xyz"}) {
    ExpectRefusal({"--save", Path(name)}, 2, "--save writes .npz, .npy and .png");
  }
  ExpectRefusal({"--output", "x", "--output", "y", "--save", Path("y.npy")}, 2, "a .npy holds one output");
  ExpectRefusal({"--save-png", Path("y.jpg")}, 2, "cannot end in .jpg");
  ExpectRefusal({"--freeze", Path("y.pbtxt")}, 2, "binary GraphDef");
  ExpectRefusal({"--profile", Path("y.csv")}, 2, "writes JSON");
}

TEST_F(Saving, AStringThatWouldLoseBytesLeavesTheEarlierFile) {
  UseIdentity("DT_STRING", Shape{});
  const std::string input = "x=" + Write("bytes", std::string("ab\0", 3));
  for (const char* name : {"y.npz", "y.npy"}) {
    ExpectRefusal({"--input", input, "--save", Write(name, "earlier")}, 1, "string 0 ends in a zero byte");
    EXPECT_EQ(ReadBytes(Path(name)), "earlier");
  }
}

}  // namespace
}  // namespace tfmini
