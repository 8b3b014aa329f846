#pragma once

#include "serve/models.h"

struct MHD_Daemon;

namespace tfmini::serve {

// REST over libmicrohttpd, with a thread for each connection.
class HttpServer {
 public:
  // Throws if it cannot listen.
  HttpServer(Shared& shared, const Models& models);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  ~HttpServer();

  // Takes no more connections, and ends each one after its next response.
  void StopAccepting();
  // Waits for the requests in hand.
  void Drain(Clock::time_point until) const;

 private:
  class Exchange;

  Shared& shared_;
  const Models& models_;
  MHD_Daemon* daemon_ = nullptr;
  int listener_ = -1;  // Once the daemon has given it back.
  std::atomic<bool> is_stopping_ = false;
  std::atomic<int64_t> in_hand_ = 0;
};

}  // namespace tfmini::serve
