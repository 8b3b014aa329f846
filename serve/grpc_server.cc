#include "serve/grpc_server.h"

#include <grpcpp/grpcpp.h>

#include "cli/text.h"
#include "serve/inference.h"
#include "serving.grpc.pb.h"

namespace tfmini::serve {
namespace {

using Context = grpc::ServerContext;

class Services final : public pb::PredictionService::Service {
 public:
  Services(Shared& shared, const Models& models) : shared_(shared), models_(models), status_(*this) {}

  pb::ModelService::Service& model_service() { return status_; }

  grpc::Status Predict(Context* context, const pb::PredictRequest* request, pb::PredictResponse* response) override {
    return Answer("Predict", *context, request->model_spec(), [&](const RequestScope& scope) {
      *response =
          serve::Predict(*models_.Find(request->model_spec()), *request, shared_.options.uses_tensor_content, scope);
    });
  }

  grpc::Status Classify(Context* context, const pb::ExamplesRequest* request,
                        pb::ClassificationResponse* response) override {
    return Answer("Classify", *context, request->model_spec(), [&](const RequestScope& scope) {
      *response = serve::Classify(*models_.Find(request->model_spec()), *request, scope);
    });
  }

  grpc::Status Regress(Context* context, const pb::ExamplesRequest* request,
                       pb::RegressionResponse* response) override {
    return Answer("Regress", *context, request->model_spec(), [&](const RequestScope& scope) {
      *response = serve::Regress(*models_.Find(request->model_spec()), *request, scope);
    });
  }

  grpc::Status MultiInference(Context* context, const pb::MultiInferenceRequest* request,
                              pb::MultiInferenceResponse* response) override {
    const pb::ModelSpec& spec =
        request->tasks().empty() ? pb::ModelSpec::default_instance() : request->tasks(0).model_spec();
    return Answer("MultiInference", *context, spec,
                  [&](const RequestScope& scope) { *response = Infer(*models_.Find(spec), *request, scope); });
  }

  grpc::Status GetModelMetadata(Context* context, const pb::GetModelMetadataRequest* request,
                                pb::GetModelMetadataResponse* response) override {
    return Answer("GetModelMetadata", *context, request->model_spec(), [&](const RequestScope& /*scope*/) {
      const auto& fields = request->metadata_field();
      if (fields.empty() || std::count(fields.begin(), fields.end(), "signature_def") != fields.size())
        Fail("the metadata_field must be 'signature_def'");
      const std::shared_ptr<Servable> model = models_.Find(request->model_spec());
      *response->mutable_model_spec() = SpecOf(*model);
      (*response->mutable_metadata())["signature_def"].PackFrom(SignatureDefs(*model));
    });
  }

 private:
  struct StatusService final : pb::ModelService::Service {
    explicit StatusService(Services& services) : services(services) {}

    grpc::Status GetModelStatus(Context* context, const pb::GetModelStatusRequest* request,
                                pb::GetModelStatusResponse* response) override {
      return services.Answer("GetModelStatus", *context, request->model_spec(), [&](const RequestScope& /*scope*/) {
        *response = services.models_.StatusOf(request->model_spec());
      });
    }

    Services& services;
  };

  grpc::Status Answer(std::string_view api, const Context& context, const pb::ModelSpec& spec,
                      const std::function<void(const RequestScope&)>& answer) {
    const Clock::time_point start = Clock::now();
    Caller caller = {.has_hung_up = [&context] { return context.IsCancelled(); }};
    if (const auto left = context.deadline() - std::chrono::system_clock::now(); left < std::chrono::years(1))
      caller.deadline = start + left;
    Status status;
    try {
      Charge charge(shared_.memory);
      answer({caller, charge});
    } catch (const std::exception&) {
      status = CaughtStatus();
    }
    shared_.metrics.CountRequest(models_.Has(spec.name()) ? spec.name() : "", api, "GRPC", status.error_code(),
                                 Clock::now() - start);
    return {static_cast<grpc::StatusCode>(status.error_code()), status.error_message()};
  }

  Shared& shared_;
  const Models& models_;
  StatusService status_;
};

std::shared_ptr<grpc::ServerCredentials> CredentialsOf(const std::optional<pb::SSLConfig>& ssl) {
  if (!ssl) return grpc::InsecureServerCredentials();
  grpc::SslServerCredentialsOptions options(ssl->client_verify()
                                                ? GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY
                                                : GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE);
  options.pem_root_certs = ssl->custom_ca();
  options.pem_key_cert_pairs.push_back({ssl->server_key(), ssl->server_cert()});
  return grpc::SslServerCredentials(options);
}

}  // namespace

std::string Address(const std::string& host, int port) {
  return fmt::format("{}:{}", host.find(':') != std::string::npos ? "[" + host + "]" : host, port);
}

struct GrpcServer::Parts {
  Parts(Shared& shared, const Models& models) : services(shared, models) {}
  Services services;
  std::unique_ptr<grpc::Server> server;
};

GrpcServer::GrpcServer(Shared& shared, const Models& models) : parts_(std::make_unique<Parts>(shared, models)) {
  const Options& options = shared.options;
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  if (options.grpc_port != 0)
    builder.AddListeningPort(Address(options.bind, options.grpc_port), CredentialsOf(options.ssl));
  if (!options.grpc_socket_path.empty())
    builder.AddListeningPort("unix:" + options.grpc_socket_path, CredentialsOf(options.ssl));
  builder.RegisterService(&parts_->services).RegisterService(&parts_->services.model_service());
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_request_bytes));
  builder.SetResourceQuota(
      grpc::ResourceQuota().SetMaxThreads(options.grpc_max_threads).Resize(options.max_pending_bytes));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);  // Or a second server would silently take half of the calls.
  for (const std::string& argument : options.grpc_arguments) {
    const size_t equals = argument.find('=');
    if (equals == std::string::npos) Fail("--grpc_channel_arguments takes NAME=VALUE, not '{}'", argument);
    const std::string name = argument.substr(0, equals);
    const std::string value = argument.substr(equals + 1);
    const std::optional<int> number = cli::ParseNumber<int>(value);
    number ? builder.AddChannelArgument(name, *number) : builder.AddChannelArgument(name, value);
  }
  parts_->server = builder.BuildAndStart();
  if (!parts_->server)
    Fail("cannot listen for gRPC on {}; the port may be taken{}", Address(options.bind, options.grpc_port),
         options.ssl ? ", or the key or the certificate wrong" : "");
}

GrpcServer::~GrpcServer() = default;

void GrpcServer::SetHealth(bool is_serving) {
  grpc::HealthCheckServiceInterface& health = *parts_->server->GetHealthCheckService();
  for (const char* service : {"", "PredictionService", "ModelService", pb::PredictionService::service_full_name(),
                              pb::ModelService::service_full_name()}) {
    health.SetServingStatus(service, is_serving);
  }
}

void GrpcServer::Drain(Clock::time_point until) {
  SetHealth(false);
  parts_->server->Shutdown(std::chrono::system_clock::now() + (until - Clock::now()));
}

}  // namespace tfmini::serve
