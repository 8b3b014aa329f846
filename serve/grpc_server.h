#pragma once

#include "serve/models.h"

namespace tfmini::serve {

// PredictionService, ModelService and the health service.
class GrpcServer {
 public:
  // Throws if it cannot listen.
  GrpcServer(Shared& shared, const Models& models);
  ~GrpcServer();

  void SetHealth(bool is_serving);
  // Takes no more calls, and waits for those in hand. Any that are left then are cancelled.
  void Drain(Clock::time_point until);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Such as "127.0.0.1:8500" or "[::1]:8500".
std::string Address(const std::string& host, int port);

}  // namespace tfmini::serve
