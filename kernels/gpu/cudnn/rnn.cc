// CudnnRNN, V2 and V3 on cudnnRNNForward. The blob of parameters is cuDNN's weight space as it stands.
#include <algorithm>

#include "kernels/gpu/cudnn/cudnn.h"
#include "registry/ops/cudnn_rnn_spec.h"

namespace tfmini::gpu {
namespace {

using DataDescriptor = Descriptor<cudnnRNNDataStruct, cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor>;

// In the order of RnnCell.
constexpr cudnnRNNMode_t kModes[] = {CUDNN_RNN_RELU, CUDNN_RNN_TANH, CUDNN_LSTM, CUDNN_GRU};

void DescribeState(TensorDescriptor& descriptor, DType dtype, const Shape& shape) {
  Check(cudnnSetTensorNdDescriptor(descriptor.get(), CudnnType(dtype), 3, ToInts(shape).data(),
                                   ToInts(RowMajorStrides(shape)).data()),
        "cudnnSetTensorNdDescriptor");
}

class Rnn : public Kernel {
 public:
  explicit Rnn(const NodeView& node) : spec_(node.attrs), dtype_(node.input_types[0]) {}

  const char* Prepare(const KernelContext& context) override {
    geometry_ = spec_.Geometry(context);
    const CudnnRnnLayout& layout = geometry_.layout;
    if (spec_.dropout() > 0 && layout.layers > 1) return "dropout between layers is drawn on the host";
    if (geometry_.longest == 0) return nullptr;
    if (!FitsInt({geometry_.steps, geometry_.batch, layout.directions, layout.gates, layout.units}) ||
        !FitsInt({layout.passes(), geometry_.batch, layout.units}) || !FitsInt({layout.size()}) ||
        !FitsInt(context.input(CudnnRnnSpec::kInput).shape())) {
      return "a tensor is too large for cuDNN";
    }
    declined_ = RefusalOf([&] {
      if (layout != described_layout_) DescribeNetwork(context);
      if (!IsDataDescribed()) DescribeData(context);
    });
    return declined_.empty() ? nullptr : declined_.c_str();
  }

  void Run(KernelContext& context) override {
    StartStateOutputs(geometry_, context);
    context.SetOutput(CudnnRnnSpec::kOutput, AllocateLayerOutput(geometry_, context));
    if (geometry_.longest == 0) return;
    Forward(context);
    for (int64_t item = 0; item < geometry_.batch; ++item) {
      if (geometry_.Length(item) == 0) UndoStep(context, item);
    }
  }

 private:
  bool has_c() const { return geometry_.layout.cell == RnnCell::kLstm; }

  // cuDNN does not say what the final state of an empty sequence is, so that runs one step, which is then undone.
  int CudnnLength(int64_t item) const { return static_cast<int>(std::max<int64_t>(geometry_.Length(item), 1)); }

  void DescribeNetwork(const KernelContext& context) {
    const CudnnRnnLayout& layout = geometry_.layout;
    cudnnHandle_t handle = CudnnOf(context);
    described_layout_ = {};
    described_steps_ = 0;
    Check(cudnnSetDropoutDescriptor(dropout_.get(), handle, 0, nullptr, 0, 0), "cudnnSetDropoutDescriptor");
    Check(cudnnSetRNNDescriptor_v8(network_.get(), CUDNN_RNN_ALGO_STANDARD, kModes[static_cast<size_t>(layout.cell)],
                                   CUDNN_RNN_DOUBLE_BIAS,
                                   layout.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
                                   layout.skip_input ? CUDNN_SKIP_INPUT : CUDNN_LINEAR_INPUT, CudnnType(dtype_),
                                   CudnnSumType(dtype_), CudnnMath(context, dtype_), layout.input_size, layout.units,
                                   layout.state, layout.layers, dropout_.get(), CUDNN_RNN_PADDED_IO_ENABLED),
          "cudnnSetRNNDescriptor_v8");
    size_t bytes = 0;
    Check(cudnnGetRNNWeightSpaceSize(handle, network_.get(), &bytes), "cudnnGetRNNWeightSpaceSize");
    if (const size_t given = context.input(CudnnRnnSpec::kParams).byte_size(); bytes != given) {
      Fail(ErrorCode::kUnsupported, "this cuDNN lays the weights out in {} bytes, but params has {}", bytes, given);
    }
    described_layout_ = layout;
  }

  bool IsDataDescribed() const {
    if (described_steps_ != geometry_.steps || std::ssize(lengths_) != geometry_.batch) return false;
    for (int64_t item = 0; item < geometry_.batch; ++item) {
      if (lengths_[item] != CudnnLength(item)) return false;
    }
    return true;
  }

  void DescribeData(const KernelContext& context) {
    const CudnnRnnLayout& layout = geometry_.layout;
    described_steps_ = 0;
    lengths_.resize(geometry_.batch);
    for (int64_t item = 0; item < geometry_.batch; ++item) lengths_[item] = CudnnLength(item);
    DescribeSequences(x_, layout.input_size);
    DescribeSequences(y_, layout.directions * layout.state);
    DescribeState(h_, dtype_, {layout.passes(), geometry_.batch, layout.state});
    DescribeState(c_, dtype_, {layout.passes(), geometry_.batch, layout.units});
    size_t reserve_bytes = 0;
    Check(cudnnGetRNNTempSpaceSizes(CudnnOf(context), network_.get(), CUDNN_FWD_MODE_INFERENCE, x_.get(),
                                    &workspace_bytes_, &reserve_bytes),
          "cudnnGetRNNTempSpaceSizes");
    described_steps_ = geometry_.steps;
  }

  void DescribeSequences(DataDescriptor& descriptor, int64_t width) {
    const cudnnRNNDataLayout_t order =
        geometry_.time_major ? CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED : CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
    Check(cudnnSetRNNDataDescriptor(descriptor.get(), CudnnType(dtype_), order, geometry_.steps, geometry_.batch, width,
                                    lengths_.data(), geometry_.lengths != nullptr ? &padding_fill_ : nullptr),
          "cudnnSetRNNDataDescriptor");
  }

  void Forward(KernelContext& context) {
    const Tensor x = AlignedInput(context, CudnnRnnSpec::kInput);
    const Tensor h = AlignedInput(context, CudnnRnnSpec::kInputH);
    const Tensor c = has_c() ? AlignedInput(context, CudnnRnnSpec::kInputC) : Tensor();
    const Tensor params = AlignedInput(context, CudnnRnnSpec::kParams);
    Tensor workspace = Workspace(context, workspace_bytes_);
    // cuDNN 9 takes the lengths from the descriptors, and needs no copy of them on the device.
    const cudnnStatus_t status =
        CallLibrary(cudnnRNNForward, CudnnOf(context), network_.get(), CUDNN_FWD_MODE_INFERENCE, nullptr, x_.get(),
                    x.raw_data(), y_.get(), context.output(CudnnRnnSpec::kOutput).raw_data(), h_.get(), h.raw_data(),
                    context.output(CudnnRnnSpec::kOutputH).raw_data(), c_.get(), c.raw_data(),
                    has_c() ? context.output(CudnnRnnSpec::kOutputC).raw_data() : nullptr, params.byte_size(),
                    params.raw_data(), workspace_bytes_, workspace.raw_data(), 0, nullptr);
    if (status == CUDNN_STATUS_SUCCESS) return;
    Check(status, fmt::format("cudnnRNNForward for the {} input {} and the state {}", dtype_, x.shape(), h.shape()));
  }

  void UndoStep(KernelContext& context, int64_t item) const {
    Tensor& y = context.output(CudnnRnnSpec::kOutput);
    ZeroElements(y, geometry_.Row(0, 0, item) * y.dim(2), y.dim(2));
    for (int i = CudnnRnnSpec::kOutputH; i <= (has_c() ? CudnnRnnSpec::kOutputC : CudnnRnnSpec::kOutputH); ++i) {
      const int64_t width = context.input(i).dim(2);
      const BoxIn rows{item * width, {geometry_.batch * width, 1}};
      CopyBox(context, {geometry_.layout.passes(), width}, context.input(i), rows, context.output(i), rows);
    }
  }

  CudnnRnnSpec spec_;
  DType dtype_;
  CudnnRnnGeometry geometry_;  // Of the last inputs.
  std::string declined_;

  CudnnRnnLayout described_layout_;
  Descriptor<cudnnDropoutStruct, cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor> dropout_;
  Descriptor<cudnnRNNStruct, cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor> network_;

  int64_t described_steps_ = 0;
  std::vector<int> lengths_;
  double padding_fill_ = 0;  // Its bytes are a zero of every type.
  DataDescriptor x_;
  DataDescriptor y_;
  TensorDescriptor h_;
  TensorDescriptor c_;
  size_t workspace_bytes_ = 0;
};

}  // namespace

void RegisterCudnnRnn(KernelTable& kernels) {
  for (const char* op : {"CudnnRNN", "CudnnRNNV2", "CudnnRNNV3"}) {
    kernels.Add<Rnn>(op, Traits("cudnn rnn", kLibraryTypes, 1 << CudnnRnnSpec::kLengths));
  }
}

}  // namespace tfmini::gpu
