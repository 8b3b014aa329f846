// Tensors to and from Python, without copies but for strings. A string tensor is a pair: its shape and a flat list.
#pragma once

#include <nanobind/ndarray.h>

#include <vector>

#include "python/native/text.h"
#include "tfmini/tensor.h"

namespace tfmini::python {

// Tensors that borrow from arrays or DLPack capsules, and keep those alive. One on a GPU does so by itself.
class Feeds {
 public:
  Feeds(nb::handle names, nb::handle values);

  const std::vector<std::string>& names() const { return names_; }
  const std::vector<Tensor>& tensors() const { return tensors_; }

 private:
  Tensor Borrow(nb::handle value);

  std::vector<std::string> names_;
  std::vector<nb::ndarray<nb::ro>> arrays_;
  std::vector<Tensor> tensors_;
};

// A NumPy array, or for a tensor on a GPU a DeviceArray, which has __dlpack__.
nb::object ToArray(Tensor tensor);

void DefineDeviceArray(nb::module_& module);

}  // namespace tfmini::python
