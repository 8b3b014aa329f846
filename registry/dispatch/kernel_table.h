// The kernels by op, back end and type.
//
//   void RegisterArrayKernels(KernelTable& kernels) {
//     kernels.Add("Slice", Slice);                       // void Slice(KernelContext&): an op without attrs.
//     kernels.Add<Cumsum>("Cumsum", {.types = kNumberTypes, .widen = Widen::kHalf});  // Made from a NodeView.
//   }
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "registry/kernel.h"

namespace tfmini {

// In the order in which they are tried. Tuned and plain kernels are both our own, and are both named "cpu".
enum class Backend : uint8_t { kPlugin, kGpu, kTuned, kMkl, kCpu };
std::string_view BackendName(Backend backend);

// Which of the host's kernels may serve a node, besides plug-ins' and the plain ones.
struct HostBackends {
  bool tuned = false;
  bool mkl = false;

  bool Allow(Backend backend) const { return backend == Backend::kTuned ? tuned : backend != Backend::kMkl || mkl; }
};

// Types that a kernel serves by running on a wider one, which keeps templates few. The inputs of such a type are cast
// up, the kernel sees the wider type in the node too, and the outputs of such a type are cast back.
enum class Widen : uint8_t {
  kNone,
  kHalf,              // float16 and bfloat16 run as float32.
  kHalfAndNarrowInt,  // Also, integers of 8 and 16 bits run as int32, and results wrap.
};

struct KernelTraits {
  TypeSet types = TypeSet::All();    // What the attr `type_attr` may be, besides the widened types.
  Widen widen = Widen::kNone;        //
  std::string_view type_attr = "T";  // An op without this attr matches any types.
  Backend backend = Backend::kCpu;   //
  std::string_view name = "plain";   // For --explain.
  std::string_view limits = {};      // What falls short of TensorFlow, for docs/ops.md.
  bool takes_epilogue = false;       // Otherwise it is passed over for a node that has one.

  // A kernel on a device finds its inputs there, but for these; bit i stands for input i. Its outputs are all there.
  bool on_device = false;
  uint64_t host_inputs = 0;      // Shapes, axes and the like.
  bool host_last_input = false;  // The same for an op whose number of inputs varies.
  uint64_t packed_inputs = 0;  // Left on the host if constant: the kernel uploads its own form through NodeView::store.
  bool takes_halves = false;   // It serves narrow nodes too; see Node::is_narrow.
};

// A kernel, or the reason why there is none for this node.
struct Prepared {
  template <class K>
  Prepared(std::unique_ptr<K> made) : kernel(std::move(made)) {}
  explicit Prepared(std::string reason) : declined(std::move(reason)) {}

  std::unique_ptr<Kernel> kernel;
  std::string declined;
};

template <class... Args>
Prepared Decline(fmt::format_string<Args...> format, Args&&... args) {
  return Prepared(fmt::vformat(format, fmt::make_format_args(args...)));
}

using KernelFunction = void (*)(KernelContext&);
// Throws Error if the node itself is wrong, such as a stride of 0.
using KernelFactory = Prepared (*)(const NodeView&);

// A factory with state of its own, such as a plug-in's. It also keeps alive the text of its traits.
class KernelMaker {
 public:
  virtual ~KernelMaker() = default;
  virtual Prepared Make(const NodeView& node) const = 0;
};

class KernelTable {
 public:
  struct Entry {
    KernelTraits traits;
    KernelFunction function = nullptr;
    KernelFactory factory = nullptr;
    std::shared_ptr<const KernelMaker> maker;

    // The types that it serves, the widened ones included.
    TypeSet AllTypes() const;
    Prepared Make(const NodeView& node) const;
  };

  void Add(std::string_view op, KernelFunction function, const KernelTraits& traits = {});
  void Add(std::string_view op, KernelFactory factory, const KernelTraits& traits = {});
  // For the nodes that a plug-in owns.
  void AddOfPlugin(std::string_view op, std::shared_ptr<const KernelMaker> maker, const KernelTraits& traits);
  template <class K>
  void Add(std::string_view op, const KernelTraits& traits = {}) {
    Add(op, KernelFactory([](const NodeView& node) { return Prepared(std::unique_ptr<Kernel>(new K(node))); }), traits);
  }

  // Fastest back end first; within one, in the order of registration.
  std::span<const Entry> Find(const Op& op) const;
  // The built-in ops that have a kernel.
  std::vector<std::string> Ops() const;

 private:
  using Entries = std::map<std::string, std::vector<Entry>, std::less<>>;

  void Insert(Op::Owner owner, std::string_view op, const Entry& entry);

  std::map<Op::Owner, Entries> entries_;
};

}  // namespace tfmini
