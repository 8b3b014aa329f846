#include "serve/http_server.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <system_error>

#include "cli/text.h"
#include "serve/rest.h"

namespace tfmini::serve {
namespace {

constexpr unsigned kMostConnections = 4096;
constexpr unsigned kIdleSeconds = 120;          // Longer than load balancers keep a connection.
constexpr size_t kConnectionBytes = 128 << 10;  // For its headers, and for a piece of a body.

bool HasHungUp(int socket) {
  pollfd watched = {socket, POLLRDHUP, 0};
  return poll(&watched, 1, 0) > 0;
}

}  // namespace

// One request, from its headers until its response has been sent.
class HttpServer::Exchange {
 public:
  Exchange(HttpServer& server, MHD_Connection* connection)
      : server_(server), options_(server.shared_.options), connection_(connection), charge_(server.shared_.memory) {
    const int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    caller_ = {Clock::now() + std::chrono::milliseconds(options_.rest_timeout_ms),
               [socket] { return HasHungUp(socket); }};
    ++server_.in_hand_;
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { --server_.in_hand_; }

  // libmicrohttpd calls this for the headers, for each piece of the body, and at its end.
  static MHD_Result Step(void* server, MHD_Connection* connection, const char* path, const char* method,
                         const char* /*version*/, const char* piece, size_t* size, void** state) noexcept try {
    if (*state == nullptr) {
      auto* exchange = new Exchange(*static_cast<HttpServer*>(server), connection);
      *state = exchange;
      return exchange->Begin();
    }
    Exchange& exchange = *static_cast<Exchange*>(*state);
    return *size != 0 ? exchange.Take({piece, std::exchange(*size, 0)}) : exchange.Answer(method, path);
  } catch (const std::exception&) {
    return MHD_NO;
  }

  static void End(void* /*server*/, MHD_Connection* /*connection*/, void** state, MHD_RequestTerminationCode /*why*/) {
    delete static_cast<Exchange*>(std::exchange(*state, nullptr));
  }

 private:
  std::string_view Header(const char* name) const {
    const char* value = MHD_lookup_connection_value(connection_, MHD_HEADER_KIND, name);
    return value != nullptr ? value : "";
  }

  // Returns whether `action` has left the request without a refusal.
  template <class Action>
  bool Try(const Action& action) {
    try {
      if (!response_) action();
    } catch (const std::exception&) {
      response_ = ErrorResponse(CaughtStatus());
      if (is_too_large_) response_->code = MHD_HTTP_CONTENT_TOO_LARGE;
      std::string().swap(body_);
      charge_.Clear();
    }
    return !response_;
  }

  void RequireSize(uint64_t bytes) {
    is_too_large_ = bytes > options_.max_request_bytes;
    if (is_too_large_) Fail("the body is larger than the {} bytes of --max_request_bytes", options_.max_request_bytes);
  }

  void Append(std::string_view piece) {
    RequireSize(body_.size() + piece.size());
    charge_.Add(piece.size(), 2);  // A string grows by doubling.
    body_ += piece;
  }

  MHD_Result Begin() {
    const uint64_t announced = cli::ParseNumber<uint64_t>(Header(MHD_HTTP_HEADER_CONTENT_LENGTH)).value_or(0);
    return Try([&] { RequireSize(announced); }) ? MHD_YES : Send();
  }

  // A response has to wait for the end of the body, so after a refusal the rest is dropped.
  MHD_Result Take(std::string_view piece) {
    Try([&] { Append(piece); });
    received_ += piece.size();
    return Clock::now() < caller_.deadline && received_ / 2 <= options_.max_request_bytes + kConnectionBytes ? MHD_YES
                                                                                                             : MHD_NO;
  }

  void Gunzip() {
    std::string packed = std::exchange(body_, {});
    z_stream stream = {.next_in = reinterpret_cast<Bytef*>(packed.data()),
                       .avail_in = static_cast<uInt>(packed.size())};
    if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) throw std::bad_alloc();
    const std::unique_ptr<z_stream, int (*)(z_stream*)> owner(&stream, inflateEnd);
    for (int result = Z_OK; result != Z_STREAM_END;) {
      char piece[1 << 14];
      stream.next_out = reinterpret_cast<Bytef*>(piece);
      stream.avail_out = sizeof piece;
      result = inflate(&stream, Z_NO_FLUSH);
      if (result != Z_OK && result != Z_STREAM_END) Fail("the body is not the gzip that Content-Encoding says");
      Append({piece, sizeof piece - stream.avail_out});
    }
  }

  MHD_Result Answer(std::string_view method, std::string_view path) {
    Try([&] {
      if (Header(MHD_HTTP_HEADER_CONTENT_ENCODING) == "gzip") Gunzip();
      const bool is_preflight = options_.allows_cors && method == "OPTIONS";
      response_ = is_preflight ? RestResponse()
                               : AnswerRest(server_.shared_, server_.models_, method, path, body_, {caller_, charge_});
    });
    return Send();
  }

  MHD_Result Send() {
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> sent(
        MHD_create_response_from_buffer(response_->body.size(), response_->body.data(), MHD_RESPMEM_PERSISTENT),
        MHD_destroy_response);
    if (!sent) return MHD_NO;
    MHD_add_response_header(sent.get(), MHD_HTTP_HEADER_CONTENT_TYPE, response_->type);
    if (server_.is_stopping_) MHD_add_response_header(sent.get(), MHD_HTTP_HEADER_CONNECTION, "close");
    if (options_.allows_cors) {
      MHD_add_response_header(sent.get(), "Access-Control-Allow-Origin", "*");
      MHD_add_response_header(sent.get(), "Access-Control-Allow-Methods", "POST, GET");
      MHD_add_response_header(sent.get(), "Access-Control-Allow-Headers", "Content-Type");
    }
    return MHD_queue_response(connection_, response_->code, sent.get());
  }

  HttpServer& server_;
  const Options& options_;
  MHD_Connection* connection_;
  Caller caller_;
  Charge charge_;
  std::string body_;
  uint64_t received_ = 0;
  bool is_too_large_ = false;
  std::optional<RestResponse> response_;
};

HttpServer::HttpServer(Shared& shared, const Models& models) : shared_(shared), models_(models) {
  const Options& options = shared.options;
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(options.bind.c_str(), std::to_string(options.rest_port).c_str(), &hints, &found) != 0)
    Fail("--bind takes an address of this machine, not '{}'", options.bind);
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, freeaddrinfo);
  const unsigned family = found->ai_family != AF_INET6 ? MHD_NO_FLAG
                          : options.bind == "::"       ? MHD_USE_DUAL_STACK
                                                       : MHD_USE_IPv6;
  daemon_ = MHD_start_daemon(family | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC,
                             options.rest_port, nullptr, nullptr, Exchange::Step, this, MHD_OPTION_SOCK_ADDR,
                             found->ai_addr, MHD_OPTION_NOTIFY_COMPLETED, Exchange::End, this,
                             MHD_OPTION_CONNECTION_LIMIT, kMostConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
                             MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes, MHD_OPTION_END);
  if (daemon_ == nullptr)
    Fail("cannot listen for REST on {} port {}: {}", options.bind, options.rest_port,
         std::generic_category().message(errno));
}

HttpServer::~HttpServer() {
  MHD_stop_daemon(daemon_);
  if (listener_ >= 0) close(listener_);
}

void HttpServer::StopAccepting() {
  is_stopping_ = true;
  listener_ = MHD_quiesce_daemon(daemon_);
  shutdown(listener_, SHUT_RDWR);  // So that new clients are refused at once.
}

void HttpServer::Drain(Clock::time_point until) const {
  do {
    std::this_thread::sleep_for(kWatchInterval);
  } while (in_hand_ > 0 && Clock::now() < until);
}

}  // namespace tfmini::serve
