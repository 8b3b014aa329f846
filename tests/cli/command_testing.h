// Runs the project's programs as a user does.
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <vector>

#include "tests/io/file_testing.h"

namespace tfmini {

using Arguments = std::vector<std::string>;

struct Exit {
  int status = -1;  // Stays so if the program did not start, or died of a signal.
  std::string out;
  std::string err;
};

// A node of a text GraphDef. `rest` holds its inputs and other attrs.
inline std::string TextNode(const std::string& name, const std::string& op, const std::string& rest) {
  return "node { name: '" + name + "' op: '" + op + "' " + rest + " }\n";
}

inline std::string TextAttr(const std::string& key, const std::string& value) {
  return "attr { key: '" + key + "' value { " + value + " } } ";
}

inline std::string TextPlaceholder(const std::string& name, const std::string& type, const PartialShape& shape) {
  std::string dims = shape ? "" : "unknown_rank: true";
  for (const int64_t dim : shape.value_or(Shape())) dims += "dim { size: " + std::to_string(dim) + " } ";
  return TextNode(name, "Placeholder",
                  TextAttr("dtype", "type: " + type) + TextAttr("shape", "shape { " + dims + " }"));
}

// Returns Exit::status. `out` and `err` are the paths of files that exist.
inline int Spawn(const std::string& program, Arguments arguments, const std::string& out, const std::string& err) {
  arguments.insert(arguments.begin(), program);
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_NOCTTY, 0);
  pid_t child = 0;
  int status = 0;
  const bool ended = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0 &&
                     waitpid(child, &status, 0) == child && WIFEXITED(status);
  posix_spawn_file_actions_destroy(&actions);
  return ended ? WEXITSTATUS(status) : -1;
}

class CommandTest : public FolderTest {
 protected:
  Exit Start(const std::string& program, const Arguments& arguments) const {
    const std::string out = Write("stdout", "");
    const std::string err = Write("stderr", "");
    return {Spawn(TFMINI_BINARY_DIR "/" + program, arguments, out, err), ReadBytes(out), ReadBytes(err)};
  }

  void UseGraph(const std::string& nodes) { model_ = Write("graph.pbtxt", nodes + "versions { producer: 27 }"); }

  // A graph that hands its input x back as y.
  void UseIdentity(const std::string& type, const PartialShape& shape) {
    UseGraph(TextPlaceholder("x", type, shape) +
             TextNode("y", "Identity", "input: 'x' " + TextAttr("T", "type: " + type)));
  }

  Exit RunModel(Arguments arguments) const {
    arguments.insert(arguments.begin(), model_);
    return Start("tfmini-run", arguments);
  }

  // The outputs of a run that must succeed.
  NamedTensors Saved(Arguments arguments) const {
    arguments.insert(arguments.end(), {"--save", Path("saved.npz")});
    const Exit run = RunModel(arguments);
    if (run.status != 0) throw std::runtime_error("tfmini-run failed: " + run.err);
    EXPECT_EQ(run.out, "");
    return ReadNpz(Path("saved.npz"));
  }

  void ExpectRefusal(const Arguments& arguments, int status, const std::string& text) const {
    const Exit run = RunModel(arguments);
    EXPECT_EQ(run.status, status) << run.err;
    EXPECT_THAT(run.err, testing::HasSubstr(text));
    EXPECT_EQ(run.out, "");
  }

  std::string model_;
};

}  // namespace tfmini
