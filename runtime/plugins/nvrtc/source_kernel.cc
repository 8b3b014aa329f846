#include "runtime/plugins/nvrtc/source_kernel.h"

#include <cstring>
#include <map>
#include <mutex>

#include "core/device.h"
#include "core/files.h"
#include "runtime/plugins/nvrtc/compiler.h"
#include "runtime/plugins/nvrtc/disk_cache.h"
#include "runtime/plugins/nvrtc/driver.h"
#include "runtime/plugins/nvrtc/unit.h"

namespace tfmini {
namespace {

constexpr int64_t kMostBlocks = INT32_MAX;

// One source and its compiled forms, which the sessions of a model share.
class SourceMaker : public KernelMaker {
 public:
  explicit SourceMaker(SourceOp op) : op_(std::move(op)) {}

  const SourceOp& op() const { return op_; }
  Prepared Make(const NodeView& node) const override;

  const LoadedKernel& Compiled(const AttrMap& attrs, int ordinal) const {
    const std::string unit = TranslationUnit(op_, attrs);
    const std::scoped_lock lock(mutex_);
    auto found = loaded_.find({ordinal, unit});
    if (found == loaded_.end()) {
      const CudaImage image = CompileCuda(unit, op_.path, op_.options, ArchitectureOf(ordinal), KernelCacheFolder());
      found = loaded_.try_emplace({ordinal, unit}, ordinal, image.bytes, kUnitEntry).first;
    }
    return found->second;
  }

 private:
  SourceOp op_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, std::string>, LoadedKernel> loaded_;
};

class SourceKernel : public Kernel {
 public:
  SourceKernel(const SourceMaker& maker, const NodeView& node) : maker_(maker), attrs_(node.attrs) {}

  void Run(KernelContext& context) override {
    const SourceOp& op = maker_.op();
    Stream& stream = *context.stream();
    if (compiled_ == nullptr) compiled_ = &maker_.Compiled(attrs_, stream.device().ordinal());
    shapes_.clear();
    for (int i = 0; i < context.num_inputs(); ++i) shapes_.push_back(context.input(i).shape());
    PlanLaunch(op, attrs_, shapes_, launch_);

    values_.clear();
    for (int i = 0; i < context.num_inputs(); ++i) Pass(context.input(i).raw_data());
    for (int i = 0; i < context.num_outputs(); ++i) {
      Tensor& output = context.Allocate(i, launch_.outputs[i]);
      // Where there may not be one thread for each element, the kernel may scatter or add up.
      if (output.size() != 0 && (op.threads || i > 0)) stream.Zero(output.raw_data(), output.byte_size());
      Pass(output.raw_data());
    }
    for (const int64_t value : launch_.values) Pass(value);
    for (const AttrDef& attr : op.def.attrs) {
      if (!IsPassedAttr(attr)) continue;
      attr.kind == Attr::Kind::kFloat ? Pass(attrs_.Float(attr.name)) : Pass(attrs_.Bool(attr.name));
    }
    Pass(launch_.threads);

    const int64_t blocks = CeilDiv(launch_.threads, op.block);
    if (blocks > kMostBlocks) Fail("{} threads are too many for blocks of {}", launch_.threads, op.block);
    parameters_.clear();
    for (uint64_t& value : values_) parameters_.push_back(&value);
    if (blocks != 0) compiled_->Launch(blocks, op.block, stream.handle(), parameters_.data());
  }

  std::string Detail() const override { return "on the GPU, by NVRTC"; }

 private:
  template <class T>
  void Pass(T value) {
    static_assert(sizeof value <= sizeof(uint64_t));
    std::memcpy(&values_.emplace_back(), &value, sizeof value);
  }

  const SourceMaker& maker_;  // The model's.
  AttrMap attrs_;
  const LoadedKernel* compiled_ = nullptr;
  // These only keep their memory from one run to the next.
  std::vector<Shape> shapes_;
  SourceLaunch launch_;
  std::vector<uint64_t> values_;
  std::vector<void*> parameters_;
};

Prepared SourceMaker::Make(const NodeView& node) const { return std::make_unique<SourceKernel>(*this, node); }

}  // namespace

PluginContent LoadCudaSource(const std::filesystem::path& path) {
  const auto maker = std::make_shared<const SourceMaker>(ParseSourceOp(path.string(), ReadFile(path.string()).bytes));
  return {{maker->op().def}, {{.op = maker->op().def.name, .on_device = true, .maker = maker}}};
}

}  // namespace tfmini
