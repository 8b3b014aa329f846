// What a ConfigProto means to tfmini.
#pragma once

#include "tf_c_api/status.h"
#include "tfmini/session.h"

struct TF_SessionOptions {
  std::string target;
  tfmini::c_api::pb::ConfigProto config;
};

namespace tfmini::c_api {

inline constexpr char kCpuName[] = "/job:localhost/replica:0/task:0/device:CPU:0";

// These throw if the list of visible GPUs is malformed.
SessionOptions SessionOptionsOf(const pb::ConfigProto& config);
TF_DeviceList* NewDeviceList(const pb::ConfigProto& config);

// With the folders of TFMINI_ALLOW_READ.
LoadOptions DefaultLoadOptions();

}  // namespace tfmini::c_api
