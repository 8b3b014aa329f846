// A folder of inputs.
#include <pty.h>
#include <sys/stat.h>

#include <chrono>
#include <nlohmann/json.hpp>

#include "tests/cli/command_testing.h"

namespace tfmini {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

class Folders : public CommandTest {
 protected:
  void SetUp() override {
    CommandTest::SetUp();
    UseIdentity("DT_FLOAT", Shape{1});
    fs::create_directories(Path("in/deeper"));
  }

  void Add(const std::string& name, float value) const {
    WriteNpy(Path("in/" + name), Tensor::From<float>({1}, {value}));
  }
  float Result(const std::string& name) const { return *ReadNpz(Path("out/" + name)).at(0).second.data<float>(); }

  Exit RunFolder(Arguments more = {}) const {
    more.insert(more.end(), {"--input", "x=" + Path("in"), "--save", Path("out")});
    return RunModel(more);
  }

  std::vector<std::string> Statuses(Arguments more) const {
    more.emplace_back("--json");
    const nlohmann::json report = nlohmann::json::parse(RunFolder(more).out);
    std::vector<std::string> statuses;
    for (const nlohmann::json& file : report.at("files")) statuses.push_back(file.at("status"));
    return statuses;
  }
};

TEST_F(Folders, EachFileGetsItsOwnResult) {
  for (int i = 0; i < 40; ++i) Add("deeper/" + std::to_string(i) + ".npy", static_cast<float>(i));
  Add("top.npy", -1);
  Write("in/.hidden", "no array");
  for (const char* threads : {"1", "2"}) {
    fs::remove_all(Path("out"));
    const Exit run = RunFolder({"--threads", threads});
    EXPECT_EQ(run.status, 0);
    EXPECT_EQ(run.out, "41 files: 41 done, 0 skipped, 0 failed\n");
    EXPECT_EQ(run.err, "");
    for (int i = 0; i < 40; ++i) EXPECT_EQ(Result("deeper/" + std::to_string(i) + ".npy.npz"), i);
    EXPECT_EQ(Result("top.npy.npz"), -1);
  }
}

TEST_F(Folders, ABadFileIsReportedAndTheRestGoOn) {
  Add("a.npy", 1);
  Write("in/b\x1b[2J.npy", "no array");
  WriteNpy(Path("in/c.npy"), Tensor(DType::kFloat32, {7}));
  ASSERT_EQ(mkfifo(Path("in/d.npy").c_str(), 0600), 0);
  fs::create_directory_symlink(Path("in"), Path("in/e"));
  Add("f.npy", 2);
  const Exit run = RunFolder();
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.out, "6 files: 2 done, 0 skipped, 4 failed\n");
  EXPECT_THAT(run.err, AllOf(HasSubstr("b\\x1b[2J.npy"), Not(HasSubstr("\x1b")), HasSubstr("c.npy"), HasSubstr("[7]"),
                             HasSubstr("a pipe"), HasSubstr("a link to a folder")));
  EXPECT_EQ(Result("f.npy.npz"), 2);
  EXPECT_FALSE(fs::exists(Path("out/c.npy.npz")));
}

TEST_F(Folders, ARerunSkipsWhatIsUpToDate) {
  for (const char* name : {"a.npy", "b.npy", "c.npy"}) Add(name, 1);
  EXPECT_THAT(Statuses({"--skip-done"}), ElementsAre("done", "done", "done"));
  const auto later = fs::file_time_type::clock::now() + std::chrono::hours(1);
  fs::remove(Path("out/a.npy.npz"));
  Add("c.npy", 5);
  fs::last_write_time(Path("in/c.npy"), later);
  EXPECT_THAT(Statuses({"--skip-done"}), ElementsAre("done", "skipped", "done"));
  EXPECT_EQ(Result("c.npy.npz"), 5);
  EXPECT_THAT(Statuses({}), ElementsAre("done", "done", "done"));
  fs::last_write_time(model_, later);
  EXPECT_THAT(Statuses({"--skip-done"}), ElementsAre("done", "done", "done"));
}

TEST_F(Folders, ARerunRedoesWhatAnOptionOrAnotherInputChanges) {
  UseGraph(TextPlaceholder("x", "DT_FLOAT", Shape{1}) + TextPlaceholder("k", "DT_FLOAT", Shape{1}) +
           TextNode("y", "Mul", "input: 'x' input: 'k' " + TextAttr("T", "type: DT_FLOAT")));
  Add("a.npy", 2);
  Arguments arguments = {"--skip-done", "--input", "k=" + Path("k.npy")};
  for (const float k : {3, 4}) {
    WriteNpy(Path("k.npy"), Tensor::From<float>({1}, {k}));
    EXPECT_THAT(Statuses(arguments), ElementsAre("done"));
    EXPECT_EQ(Result("a.npy.npz"), 2 * k);
  }
  const Arguments options[] = {{"--output", "x"}, {"--scale", "2"},        {"--mean", "1"},      {"--bgr"},
                               {"--resize"},      {"--precision", "fp16"}, {"--disable", "all"}, {"--init", "k"},
                               {"--strict"}};
  for (const Arguments& option : options) {
    arguments.insert(arguments.end(), option.begin(), option.end());
    EXPECT_THAT(Statuses(arguments), ElementsAre("done")) << option[0];
    EXPECT_THAT(Statuses(arguments), ElementsAre("skipped")) << option[0];
  }
  arguments.insert(arguments.end(), {"--threads", "1", "--timeout", "100"});
  EXPECT_THAT(Statuses(arguments), ElementsAre("skipped"));
  Write("out/a.npy.npz", "another program's");
  EXPECT_THAT(Statuses(arguments), ElementsAre("done"));
}

TEST_F(Folders, ARerunSeesNewWeightsWhateverTheirDate) {
  const std::string models = TFMINI_SOURCE_DIR "/tests/data/models/";
  fs::copy(models + "v2", model_ = Path("model"));
  WriteNpy(Path("in/a.npy"), Tensor::From<float>({1, 3}, {1, 10, 100}));
  const Arguments arguments = {"--skip-done", "--output", "y"};
  EXPECT_THAT(Statuses(arguments), ElementsAre("done"));
  EXPECT_THAT(Statuses(arguments), ElementsAre("skipped"));
  for (const std::string part : {".index", ".data-00000-of-00001"}) {
    const std::string path = Path("model/model.ckpt-7" + part);
    const auto date = fs::last_write_time(path);
    fs::copy(models + "doubled/model.ckpt" + part, path, fs::copy_options::overwrite_existing);
    fs::last_write_time(path, date);
  }
  EXPECT_THAT(Statuses(arguments), ElementsAre("done"));
  EXPECT_EQ(Result("a.npy.npz"), 1063);
}

TEST_F(Folders, ARerunSeesANewVocabulary) {
  fs::copy(TFMINI_SOURCE_DIR "/tests/data/models/table", Path("table"));
  model_ = Path("table/frozen.pb");
  WriteNpy(Path("in/a.npy"), Tensor::From<std::string>({1}, {"fig"}));
  for (const int64_t id : {0, 1}) {
    Write("table/words.txt", id == 0 ? "fig\nyam\nnut\n" : "yam\nfig\nnut\n");
    RunModel({"--input", "words=" + Path("in"), "--output", "ids", "--save", Path("out"), "--skip-done"});
    EXPECT_THAT(ReadNpz(Path("out/a.npy.npz")).at(0).second.ToVector<int64_t>(), ElementsAre(id));
  }
}

TEST_F(Folders, ArchivesFeedByTheirKeys) {
  WriteNpz(Path("in/a.npz"), {{"x", Tensor::From<float>({1}, {4})}});
  WriteNpz(Path("in/b.npz"), {{"wrong", Tensor::From<float>({1}, {4})}});
  const Exit run = RunModel({"--input", Path("in"), "--save", Path("out")});
  EXPECT_EQ(run.out, "2 files: 1 done, 0 skipped, 1 failed\n");
  EXPECT_THAT(run.err, HasSubstr("'wrong'"));
  EXPECT_EQ(Result("a.npz"), 4);
}

TEST_F(Folders, NoFileSeesWhatAnotherWroteToAVariable) {
  const std::string type = TextAttr("T", "type: DT_FLOAT");
  UseGraph(TextPlaceholder("x", "DT_FLOAT", Shape{1}) + TextPlaceholder("start", "DT_FLOAT", Shape{1}) +
           TextNode("v", "VariableV2",
                    TextAttr("dtype", "type: DT_FLOAT") + TextAttr("shape", "shape { dim { size: 1 } }")) +
           TextNode("init", "Assign", "input: 'v' input: 'start' " + type) +
           TextNode("y", "AssignAdd", "input: 'v' input: 'x' " + type));
  Add("a.npy", 1);
  Add("b.npy", 2);
  EXPECT_EQ(RunFolder({"--init", "init", "--input", "start=[10]", "--output", "y"}).status, 0);
  EXPECT_EQ(Result("a.npy.npz"), 11);
  EXPECT_EQ(Result("b.npy.npz"), 12);
}

TEST_F(Folders, NoResultReplacesAnInputOrAnotherResult) {
  Add("a", 1);
  Add("a.npz", 2);
  EXPECT_THAT(RunFolder().err, HasSubstr("is also that of"));
  EXPECT_EQ(Result("a.npz"), 1);
  const std::string input = "x=" + Path("in");
  ExpectRefusal({"--input", input, "--save", Path("in")}, 2, "a folder of their own");
  fs::remove(Path("in/a.npz"));
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(RunModel({"--input", input, "--save", Path("in/results")}).out, "1 file: 1 done, 0 skipped, 0 failed\n");
  }
}

TEST_F(Folders, WhatCannotWorkIsRefusedOnce) {
  const std::string input = "x=" + Path("in");
  ExpectRefusal({"--input", input, "--save", Path("out")}, 1, "has no files");
  Add("a.npy", 1);
  ExpectRefusal({"--input", input}, 2, "--save FOLDER");
  ExpectRefusal({"--input", input, "--save", Path("out.npz")}, 2, "go to a folder");
  ExpectRefusal({"--input", input, "--save", Path("out"), "--benchmark", "3"}, 2, "take one input");
  ExpectRefusal({"--input", input, "--save", Path("out"), "--output", "absent"}, 1, "'absent'");
  ExpectRefusal({"--input", "x=[1]", "--skip-done"}, 2, "needs a folder");
  EXPECT_FALSE(fs::exists(Path("out")));
}

TEST_F(Folders, ATerminalGetsAProgressBar) {
  Add("a.npy", 1);
  Write("in/b.npy", "no array");
  Add("c.npy", 1);
  int screen = -1;
  int terminal = -1;
  if (openpty(&screen, &terminal, nullptr, nullptr, nullptr) != 0) GTEST_SKIP() << "no terminal can be made";
  const std::string command = TFMINI_BINARY_DIR "/tfmini-run";
  EXPECT_EQ(Spawn("/usr/bin/env", {"TERM=xterm", command, model_, "--input", "x=" + Path("in"), "--save", Path("out")},
                  "/dev/null", ttyname(terminal)),
            1);
  close(terminal);
  std::string shown;
  for (char letter = 0; read(screen, &letter, 1) == 1;) shown += letter;
  close(screen);
  EXPECT_THAT(shown, AllOf(HasSubstr("] 0/3"), HasSubstr("\r\x1b[Kerror: "), HasSubstr("########] 3/3, 1 failed")));
  EXPECT_THAT(shown.substr(0, shown.rfind("error: 1 of 3")), EndsWith("\r\x1b[K"));
}

}  // namespace
}  // namespace tfmini
