// The program itself, on loopback.
#include <arpa/inet.h>
#include <fcntl.h>
#include <grpcpp/grpcpp.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>

#include "serving.grpc.pb.h"
#include "tests/serve/serve_testing.h"

namespace tfmini::test {
namespace {

constexpr char kProgram[] = TFMINI_BINARY_DIR "/tfmini-serve";

class Socket {
 public:
  Socket() { setsockopt(socket_, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof kPatience); }
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(socket_); }

  int BindAnyPort() {
    socklen_t size = sizeof address_;
    EXPECT_TRUE(bind(socket_, address(), size) == 0 && getsockname(socket_, address(), &size) == 0);
    return ntohs(address_.sin_port);
  }
  bool Connect(int port) {
    address_.sin_port = htons(port);
    return connect(socket_, address(), sizeof address_) == 0;
  }
  void Send(std::string_view bytes) const { send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL); }
  std::string ReadUntil(std::string_view end) const {
    std::string text;
    for (char byte = 0; !text.ends_with(end) && recv(socket_, &byte, 1, 0) == 1;) text += byte;
    return text;
  }

 private:
  static constexpr timeval kPatience = {120, 0};
  sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  sockaddr_in address_ = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
};

class Server : public ServeTest {
 protected:
  // Waits until it has said where it listens.
  void Start(const GraphBuilder& graph, std::vector<std::string> arguments = {}) {
    {
      Socket first;
      Socket second;
      grpc_port_ = first.BindAnyPort();
      rest_port_ = second.BindAnyPort();
    }
    arguments.insert(arguments.begin(),
                     {kProgram, Write("m.pb", ExportGraphDef(graph.def)), "--sessions=1", "--device=cpu",
                      "--rest_api_timeout_in_ms=600000", fmt::format("--port={}", grpc_port_),
                      fmt::format("--rest_api_port={}", rest_port_)});
    std::vector<char*> argv;
    for (std::string& argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    const std::string out = Write("out", "");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY, 0);
    ASSERT_EQ(posix_spawn(&process_, argv[0], &actions, nullptr, argv.data(), environ), 0);
    posix_spawn_file_actions_destroy(&actions);
    while (std::filesystem::file_size(out) == 0 && waitpid(process_, nullptr, WNOHANG) == 0)
      std::this_thread::sleep_for(serve::kWatchInterval);
  }

  void TearDown() override {
    if (!is_stopping_) kill(process_, SIGTERM);
    int status = -1;
    waitpid(process_, &status, 0);
    EXPECT_EQ(status, 0);
    ServeTest::TearDown();
  }

  void SendHead(Socket& socket, uint64_t length, const std::string& more = "") const {
    ASSERT_TRUE(socket.Connect(rest_port_));
    socket.Send(
        fmt::format("POST /v1/models/m:predict HTTP/1.1\r\nHost: a\r\n{}Content-Length: {}\r\n\r\n", more, length));
  }

  grpc::Status PredictFlag(bool x, std::chrono::milliseconds patience, wire::PredictResponse& response) const {
    grpc::ChannelArguments direct;
    direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    const auto channel =
        CreateCustomChannel(fmt::format("ipv4:127.0.0.1:{}", grpc_port_), grpc::InsecureChannelCredentials(), direct);
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + patience);
    const auto request = FromText<wire::PredictRequest>(
        fmt::format("model_spec {{ name: 'm' }} inputs {{ key: 'x' value {{ dtype: DT_BOOL bool_val: {} }} }}", x));
    return wire::PredictionService::NewStub(channel)->Predict(&context, request, &response);
  }

  pid_t process_ = 0;
  bool is_stopping_ = false;
  int grpc_port_ = 0;
  int rest_port_ = 0;
};

TEST_F(Server, PrintsACurlLineThatWorks) {
  for (const int64_t width : {2, 1000}) {
    GraphBuilder graph;
    graph.Add("y", "Size", {graph.Input("it's \"$(x)\"", DType::kFloat32, Shape{-1, width})});
    ASSERT_TRUE(process_ == 0 || (kill(process_, SIGTERM) == 0 && waitpid(process_, nullptr, 0) == process_));
    Start(graph);
    const std::string printed = ReadBytes(Path("out"));
    const std::string script = Write("try.sh", "export no_proxy='*'\n" + printed.substr(printed.find("Try:\n") + 5));
    ASSERT_EQ(std::system(fmt::format("sh '{}' >'{}' 2>/dev/null", script, Path("answer")).c_str()), 0);
    EXPECT_EQ(ReadBytes(Path("answer")), fmt::format("{{\"outputs\":{}}}\n", width));
  }
}

TEST_F(Server, ADeadlineOrAClosedConnectionFreesTheOnlySession) {
  Start(EndlessIfTrue());
  wire::PredictResponse response;
  EXPECT_EQ(PredictFlag(true, std::chrono::milliseconds(300), response).error_code(), grpc::DEADLINE_EXCEEDED);
  {
    Socket abandoned;
    SendHead(abandoned, 16);
    abandoned.Send(R"({"inputs": true})");
    std::this_thread::sleep_for(10 * serve::kWatchInterval);
  }
  ASSERT_TRUE(PredictFlag(false, std::chrono::minutes(2), response).ok());
  EXPECT_THAT(response.outputs().at("y").bool_val(), testing::ElementsAre(false));
}

TEST_F(Server, RefusesALargeBodyAtItsHeadersAndFinishesARequestAfterSigterm) {
  Start(EndlessIfTrue(), {"--max_request_bytes=1K"});
  Socket large;
  SendHead(large, 1025);
  EXPECT_THAT(large.ReadUntil("}\n"),
              testing::AllOf(testing::StartsWith("HTTP/1.1 413"), testing::HasSubstr("--max_request_bytes")));

  Socket in_hand;
  SendHead(in_hand, 17, "Expect: 100-continue\r\n");
  EXPECT_THAT(in_hand.ReadUntil("\r\n\r\n"), testing::HasSubstr("100"));
  is_stopping_ = kill(process_, SIGTERM) == 0;
  while (Socket().Connect(rest_port_)) std::this_thread::sleep_for(serve::kWatchInterval);
  in_hand.Send(R"({"inputs": false})");
  EXPECT_THAT(in_hand.ReadUntil("}\n"), testing::EndsWith("{\"outputs\":false}\n"));
}

}  // namespace
}  // namespace tfmini::test
