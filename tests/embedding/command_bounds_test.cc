#include <csignal>

#include "core/files.h"
#include "importers/import.h"
#include "tests/cli/command_testing.h"
#include "tests/embedding/embedding_testing.h"

namespace tfmini::test {
namespace {

class Bounds : public CommandTest {
 protected:
  void Use(const GraphBuilder& graph) { model_ = Write("graph.pb", ExportGraphDef(graph.def)); }
};

TEST_F(Bounds, TimeoutStopsARunAndLeavesTheEarlierFile) {
  GraphBuilder graph;
  AddLoop(graph, graph.Const(Floats({7})), kFloat, [](const std::string& value) { return value; });
  Use(graph);
  const std::string saved = Write("out.npz", "earlier");
  ExpectRefusal({"--input", "go_on=true", "--output", "exit", "--timeout", "0.1", "--save", saved}, 1, "--timeout");
  EXPECT_EQ(ReadBytes(saved), "earlier");
  EXPECT_EQ(RunModel({"--input", "go_on=false", "--output", "exit", "--timeout", "100"}).status, 0);
  for (const char* seconds : {"0", "nan", "soon"}) ExpectRefusal({"--timeout", seconds}, 2, "--timeout");
}

TEST_F(Bounds, LimitsHoldForTheModelAndTheFeeds) {
  UseIdentity("DT_FLOAT", std::nullopt);
  WriteNpz(Path("x.npz"), {{"x", Tensor(kFloat, {300})}});
  ExpectRefusal({"--input", Path("x.npz"), "--limit", "unpacked_bytes=1K"}, 1, "unpacked_bytes of 1024");
  EXPECT_EQ(RunModel({"--input", Path("x.npz"), "--limit", "unpacked_bytes=2K", "--limit", "nodes=2"}).status, 0);
  ExpectRefusal({"--inspect", "--limit", "nodes=1"}, 1, "nodes of 1");
  ExpectRefusal({"--limit", "size=1"}, 2, "memory_bytes");
  for (const char* setting : {"nodes", "nodes=", "nodes=0", "nodes=-1", "nodes=1X", "nodes=99999999999T"}) {
    ExpectRefusal({"--limit", setting}, 2, "--limit");
  }
}

TEST_F(Bounds, AllowRead) {
  GraphBuilder graph;
  graph.Add("text", "ReadFile", {graph.Const(Tensor::Scalar(Write("note", "hello")))});
  Use(graph);
  ExpectRefusal({"--output", "text"}, 1, "--allow-read");
  EXPECT_THAT(Saved({"--output", "text", "--allow-read", Path("note")})[0].second.ToVector<std::string>(),
              ElementsAre("hello"));
}

TEST_F(Bounds, AnInterruptedWriteLeavesOnlyTheEarlierFile) {
  const int nameless = open(Path("").c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (nameless < 0) GTEST_SKIP() << "this file system has no files without a name";
  close(nameless);
  const std::string path = Write("out", "earlier");
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    WriteFileAtomically(path, [](int descriptor) {
      WriteAll(descriptor, "half");
      std::raise(SIGINT);
    });
    _exit(0);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(ReadBytes(path), "earlier");
  EXPECT_EQ(FileCount(), 1);
}

}  // namespace
}  // namespace tfmini::test
