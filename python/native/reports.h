// The structs of tfmini/report.h and tfmini/devices.h as the classes of the same names in tfmini/_reports.py.
#pragma once

#include "python/native/text.h"
#include "tfmini/devices.h"
#include "tfmini/report.h"

namespace tfmini::python {

nb::object Report(const TensorInfo& info);
nb::object Report(const Signature& signature);
nb::object Report(const ModelReport& model);
nb::object Report(const StepInfo& step);
nb::object Report(const StepEvent& event);
nb::object Report(const DeviceReport& devices);

template <class Item>
nb::tuple Reports(const std::vector<Item>& items) {
  return nb::tuple(ToList(items, [](const Item& item) { return Report(item); }));
}

}  // namespace tfmini::python
