// The REST API, apart from HTTP itself.
#pragma once

#include "serve/inference.h"
#include "serve/models.h"

namespace tfmini::serve {

struct RestResponse {
  unsigned code = 200;
  std::string body;
  const char* type = "application/json";
};

// The path has been percent-decoded. Overwrites the body.
RestResponse AnswerRest(Shared& shared, const Models& models, std::string_view method, std::string_view path,
                        std::string& body, const RequestScope& scope);

RestResponse ErrorResponse(const Status& status);

}  // namespace tfmini::serve
