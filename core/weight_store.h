#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "core/function_ref.h"
#include "tfmini/tensor.h"

namespace tfmini {

// Forms derived from constants, such as packed weights, shared by all the kernels and sessions of one model.
// An entry lives as long as some kernel holds it. Safe for threads.
class WeightStore {
 public:
  // `form` tells apart what is derived from the same constant. It must settle T, and all else that `make` depends on.
  template <class T, class Make>
  std::shared_ptr<const T> Get(const Tensor& constant, const std::string& form, const Make& make) {
    return std::static_pointer_cast<const T>(
        Find(constant, form, [&make]() -> std::shared_ptr<const void> { return std::make_shared<const T>(make()); }));
  }

  // The same for a tensor, which holds its entry.
  Tensor Derive(const Tensor& constant, const std::string& form, FunctionRef<Tensor()> make);

  // For a weight that a pass has computed in several steps: the equal tensor that some plan holds already, or else
  // this.
  Tensor Intern(const Tensor& value);

 private:
  std::shared_ptr<const void> Find(const Tensor& constant, const std::string& form,
                                   FunctionRef<std::shared_ptr<const void>()> make);
  void ForgetUnused();

  std::mutex mutex_;
  std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>> entries_;
  std::multimap<size_t, std::weak_ptr<const Tensor>> interned_;  // By the hash of a sample.
  size_t sweep_at_ = 0;
};

}  // namespace tfmini
