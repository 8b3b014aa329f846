#include "kernels/gpu/device/recorder.h"

#include "kernels/gpu/device/current_device.h"
#include "kernels/gpu/device/green_context.h"
#include "kernels/gpu/gpu.h"

namespace tfmini::gpu {
namespace {

// These bound the time and the memory that one recording takes.
constexpr size_t kMostLaunches = 30000;
constexpr size_t kMostUploadedBytes = size_t{16} << 20;

using Capture = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;

// A library may copy from memory of its own on the host, which holds something else by the time of a replay.
void RefuseIfItReadsTheHost(cudaGraphNode_t node) {
  cudaGraphNodeType type{};
  Check(cudaGraphNodeGetType(node, &type), "reading a CUDA graph");
  if (type != cudaGraphNodeTypeMemcpy) return;
  cudaMemcpy3DParms copy{};
  cudaPointerAttributes source{};
  Check(cudaGraphMemcpyNodeGetParams(node, &copy), "reading a CUDA graph");
  Check(cudaPointerGetAttributes(&source, copy.srcPtr.ptr), "reading a CUDA graph");
  if (source.type != cudaMemoryTypeDevice) Fail(ErrorCode::kUnsupported, "a kernel copies from the host's memory");
}

}  // namespace

class Recorder::Graph final : public Recording {
 public:
  Graph(Recorder& recorder, cudaGraph_t capture, uint64_t generation)
      : recorder_(recorder), generation_(generation), uploads_(std::move(recorder.uploads_)) {
    Check(cudaGraphGetNodes(capture, nullptr, &launches_), "counting the nodes of a CUDA graph");
    if (launches_ == 0) return;
    std::vector<cudaGraphNode_t> nodes(launches_);
    Check(cudaGraphGetNodes(capture, nodes.data(), &launches_), "reading a CUDA graph");
    for (cudaGraphNode_t node : nodes) RefuseIfItReadsTheHost(node);
    Check(cudaGraphInstantiateWithFlags(&graph_, capture, 0), "making a CUDA graph");
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override {
    const CurrentDevice current(recorder_.owner_.device().ordinal());
    if (graph_ != nullptr && !IsForkedChild()) cudaGraphExecDestroy(graph_);
  }

  size_t launches() const override { return launches_; }
  bool IsCurrent() const override { return generation_ == recorder_.generation(); }
  void Replay() override {
    if (graph_ != nullptr) Check(cudaGraphLaunch(graph_, recorder_.stream_), "launching a CUDA graph");
    recorder_.holds_outputs_ = true;
  }

 private:
  Recorder& recorder_;
  uint64_t generation_;
  std::vector<Tensor> uploads_;
  size_t launches_ = 0;
  cudaGraphExec_t graph_ = nullptr;
};

Recorder::Recorder(Stream& owner, cudaStream_t stream, Staging& staging)
    : owner_(owner),
      stream_(stream),
      staging_(staging),
      working_memory_(owner, stream, Pool::Addresses::kStayValid),
      uploaded_memory_(owner, stream) {}

Recorder::~Recorder() {
  if (capturing_ != nullptr) cudaStreamDestroy(capturing_);
}

std::unique_ptr<Recording> Recorder::Record(FunctionRef<void()> work) {
  if (capturing_ == nullptr) {
    const InGreenContext green(owner_.device().ordinal());
    Check(cudaStreamCreateWithFlags(&capturing_, cudaStreamNonBlocking), "making a CUDA stream");
  }
  const uint64_t generation_before = generation();
  launches_ = uploaded_bytes_ = 0;
  // The other modes forbid calls such as cudaMalloc, in this thread or in all.
  Check(cudaStreamBeginCapture(capturing_, cudaStreamCaptureModeRelaxed), "starting to capture a CUDA graph");
  is_recording_ = true;
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  is_recording_ = false;
  cudaGraph_t graph = nullptr;
  const cudaError_t status = cudaStreamEndCapture(capturing_, &graph);
  const Capture capture(graph, cudaGraphDestroy);
  if (failure || status != cudaSuccess || generation() != generation_before) {
    uploads_.clear();
    cudaGetLastError();
    if (failure) std::rethrow_exception(failure);
    Check(status, "capturing a CUDA graph");
    Fail(ErrorCode::kUnsupported, "a kernel meets more shapes in it than it keeps plans for");
  }
  return std::make_unique<Graph>(*this, graph, generation_before);
}

cudaStream_t Recorder::NextLaunch() {
  if (++launches_ > kMostLaunches) Fail(ErrorCode::kUnsupported, "it takes more than {} launches", kMostLaunches);
  return capturing_;
}

// What the host uploads is the same for every replay, so it goes to the card once.
void Recorder::Send(std::span<const Transfer> transfers) {
  for (const auto [way, from, to, bytes] : transfers) {
    if (way == Transfer::Way::kDown) RefuseToWait();
    if (bytes == 0) continue;
    Copies copy{1, {{from, to, bytes}}};
    if (way == Transfer::Way::kUp) {
      uploaded_bytes_ += bytes;
      if (uploaded_bytes_ > kMostUploadedBytes) Fail(ErrorCode::kUnsupported, "the host computes too much of its data");
      uploads_.push_back(uploaded_memory_.Allocate(DType::kInt8, {static_cast<int64_t>(bytes)}));
      const Transfer upload{way, from, uploads_.back().raw_data(), bytes};
      staging_.Send({&upload, 1});
      copy.list[0].from = upload.to;
    }
    Check(LaunchCopies(NextLaunch(), copy), "copying on the GPU");
  }
}

void Recorder::RefuseToWait() { Fail(ErrorCode::kUnsupported, "the host would have to wait for the GPU"); }

void Recorder::StartWatching() { frees_before_ = Frees(); }

void Recorder::StopWatching() { generation_ = generation(); }

bool Recorder::GiveBack() {
  if (holds_outputs_ || working_memory_.Trim() == 0) return false;
  ++generation_;
  return true;
}

}  // namespace tfmini::gpu
