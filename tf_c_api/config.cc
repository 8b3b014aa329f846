#include "tf_c_api/config.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <sstream>

#include "tensorflow/c/c_api_experimental.h"

struct TF_DeviceList {
  struct Device {
    std::string name;
    const char* type = nullptr;
    int64_t bytes = 0;
  };
  std::vector<Device> devices;
};

namespace tfmini::c_api {
namespace {

std::vector<std::string> Split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

size_t MostGpus(const pb::ConfigProto& config) {
  size_t most = SIZE_MAX;
  for (const pb::ConfigProto::DeviceCount& count : config.device_count()) {
    if (count.key() == "GPU" && count.value() >= 0) most = count.value();
  }
  return most;
}

std::vector<GpuInfo> VisibleGpus(const pb::ConfigProto& config) {
  if (MostGpus(config) == 0) return {};
  const std::vector<GpuInfo> present = ListDevices().gpus;
  const std::string& listed = config.gpu_options().visible_device_list();
  std::vector<GpuInfo> visible = listed.empty() ? present : std::vector<GpuInfo>();
  for (const std::string& text : Split(present.empty() ? "" : listed, ',')) {
    size_t ordinal = present.size();
    std::from_chars(text.data() + std::min(text.find_first_not_of(' '), text.size()), text.data() + text.size(),
                    ordinal);
    if (ordinal >= present.size())
      Fail(TF_INVALID_ARGUMENT, "visible_device_list has '{}', but there are {} GPUs", text, present.size());
    visible.push_back(present[ordinal]);
  }
  visible.resize(std::min(visible.size(), MostGpus(config)));
  return visible;
}

const TF_DeviceList::Device& DeviceAt(const TF_DeviceList* list, int index) {
  if (list == nullptr || index < 0 || index >= std::ssize(list->devices))
    Fail(TF_INVALID_ARGUMENT, "there is no device number {}", index);
  return list->devices[index];
}

TF_Buffer* BufferOf(const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  return TF_NewBufferFromString(bytes.data(), bytes.size());
}

}  // namespace

SessionOptions SessionOptionsOf(const pb::ConfigProto& config) {
  SessionOptions options;
  options.threads = config.intra_op_parallelism_threads() < 0 ? 1 : config.intra_op_parallelism_threads();
  options.timeout_seconds = static_cast<double>(std::max<int64_t>(config.operation_timeout_in_ms(), 0)) / 1000;
  // Listing the GPUs starts CUDA, which "auto" does only for work that gains from it.
  if (MostGpus(config) > 0 && config.gpu_options().visible_device_list().empty()) return options;
  const std::vector<GpuInfo> gpus = VisibleGpus(config);
  options.device = gpus.empty() ? "cpu" : gpus[0].ordinal == 0 ? "auto" : fmt::format("gpu:{}", gpus[0].ordinal);
  return options;
}

TF_DeviceList* NewDeviceList(const pb::ConfigProto& config) {
  constexpr int64_t kCpuBytes = 256 << 20;  // TensorFlow gives this number on every machine.
  TF_DeviceList list = {{{kCpuName, "CPU", kCpuBytes}}};
  for (const GpuInfo& gpu : VisibleGpus(config)) {
    list.devices.push_back({fmt::format("/job:localhost/replica:0/task:0/device:GPU:{}", list.devices.size() - 1),
                            "GPU", gpu.total_bytes});
  }
  return new TF_DeviceList(std::move(list));
}

LoadOptions DefaultLoadOptions() {
  LoadOptions options;
  const char* folders = std::getenv("TFMINI_ALLOW_READ");
  for (const std::string& folder : Split(folders != nullptr ? folders : "", ':')) {
    if (!folder.empty()) options.allow_read.emplace_back(folder);
  }
  return options;
}

}  // namespace tfmini::c_api

using namespace tfmini::c_api;

TF_SessionOptions* TF_NewSessionOptions() { return new (std::nothrow) TF_SessionOptions; }
void TF_DeleteSessionOptions(TF_SessionOptions* options) { delete options; }

void TF_SetTarget(TF_SessionOptions* options, const char* target) {
  Guard(nullptr, [&] { options->target = target; });
}

void TF_SetConfig(TF_SessionOptions* options, const void* proto, size_t proto_len, TF_Status* status) {
  Guard(status, [&] { options->config = Parse<pb::ConfigProto>(proto, proto_len, "ConfigProto"); });
}

TF_Buffer* TF_CreateConfig(unsigned char /*enable_xla_compilation*/, unsigned char gpu_memory_allow_growth,
                           unsigned int /*num_cpu_devices*/) {
  return Guard(nullptr, [&] {
    pb::ConfigProto config;
    config.mutable_gpu_options()->set_allow_growth(gpu_memory_allow_growth != 0);
    return BufferOf(config);
  });
}

TF_Buffer* TF_CreateRunOptions(unsigned char enable_full_trace) {
  constexpr int32_t kFullTrace = 3;
  return Guard(nullptr, [&] {
    pb::RunOptions options;
    options.set_trace_level(enable_full_trace != 0 ? kFullTrace : 0);
    return BufferOf(options);
  });
}

void TF_DeleteDeviceList(TF_DeviceList* list) { delete list; }
int TF_DeviceListCount(const TF_DeviceList* list) { return static_cast<int>(list->devices.size()); }

const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return DeviceAt(list, index).name.c_str(); });
}
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return DeviceAt(list, index).type; });
}
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return DeviceAt(list, index).bytes + 1; }) - 1;
}
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status) {
  return Guard(status, [&] { return std::hash<std::string>()(DeviceAt(list, index).name); });
}
