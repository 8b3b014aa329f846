#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "core/fork.h"
#include "kernels/mkl/dnnl.h"

namespace tfmini::mkl {

// What a kernel has prepared for one set of input shapes.
struct Setup {
  std::string declined;  // If not empty, the rest is unset.
  std::vector<Primitive> pieces;
  Shape output;
};

// A kernel that keeps a Setup, or a type derived from it, for the last few sets of input shapes.
template <class S = Setup>
class ShapedKernel : public Kernel {
 public:
  const char* Prepare(const KernelContext& context) final {
    if (const char* reason = DeclineAtOnce(context)) return reason;
    const auto hit = std::ranges::find_if(entries_, [&](const auto& entry) { return entry->Matches(context); });
    if (hit != entries_.end()) {
      std::rotate(entries_.begin(), hit, hit + 1);
    } else {
      Add(context);
    }
    return setup().declined.empty() ? nullptr : setup().declined.c_str();
  }

  std::string Detail() const final {
    return entries_.empty() || entries_[0]->setup.pieces.empty() ? "" : entries_[0]->setup.pieces[0].name();
  }

 protected:
  // Fills in `setup`, or its reason to decline. A dnnl::error declines too.
  virtual void Build(const KernelContext& context, S& setup) = 0;

  // For what is quicker to see than to look up. oneDNN counts elements in 32 bits in places.
  virtual const char* DeclineAtOnce(const KernelContext& context) {
    for (int i = 0; i < context.num_inputs(); ++i) {
      if (context.input(i).size() == 0) return "an input is empty";
      if (context.input(i).size() > kMostElements) return "an input is too large";
    }
    return nullptr;
  }

  // The one for the inputs of the last Prepare.
  S& setup() { return entries_[0]->setup; }
  // How many setups have been built.
  size_t builds() const { return builds_; }

  static constexpr int64_t kMostElements = int64_t{1} << 29;
  static constexpr size_t kMostSetups = 16;

 private:
  // Integer inputs give sizes and positions, so their values count too.
  struct Entry {
    bool Matches(const KernelContext& context) const {
      for (size_t i = 0; i < shapes.size(); ++i) {
        const Tensor& input = context.input(static_cast<int>(i));
        if (input.shape() != shapes[i] || (integers[i].has_value() && !AreIdentical(input, integers[i]))) return false;
      }
      return true;
    }

    std::vector<Shape> shapes;
    std::vector<Tensor> integers;
    S setup;
  };

  void Add(const KernelContext& context) {
    auto entry = std::make_unique<Entry>();
    for (int i = 0; i < context.num_inputs(); ++i) {
      const Tensor& input = context.input(i);
      entry->shapes.push_back(input.shape());
      entry->integers.push_back(IsInteger(input.dtype()) ? input.Clone() : Tensor());
    }
    try {
      const ScopedNoFork whole;  // oneDNN's cache of primitives has locks.
      const ScopedSerial serial;
      Build(context, entry->setup);
    } catch (const dnnl::error& error) {
      entry->setup.declined = fmt::format("oneDNN {}", error.what());
    }
    if (entry->setup.declined.empty() && std::ranges::any_of(entry->setup.pieces, &Primitive::is_reference)) {
      entry->setup.declined = "oneDNN has only its slow reference code for these shapes";
    }
    ++builds_;
    if (entries_.size() == kMostSetups) entries_.pop_back();
    entries_.insert(entries_.begin(), std::move(entry));
  }

  std::vector<std::unique_ptr<Entry>> entries_;  // The most recently used first.
  size_t builds_ = 0;
};

}  // namespace tfmini::mkl
