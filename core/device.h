// A GPU as the rest of the library sees it. The GPU module implements these; nothing here needs CUDA.
#pragma once

#include <memory>
#include <span>

#include "core/function_ref.h"
#include "tfmini/devices.h"
#include "tfmini/tensor.h"

namespace tfmini {

class Stream;

// The 16-bit type that a precision is named after. Else kInvalid.
constexpr DType HalfOf(Precision precision) {
  return precision == Precision::kFp16   ? DType::kFloat16
         : precision == Precision::kBf16 ? DType::kBFloat16
                                         : DType::kInvalid;
}

struct StreamOptions {
  void* handle = nullptr;  // The caller's cudaStream_t, or null for one of the session's own.
  Precision precision = Precision::kFp32;
  bool deterministic = false;
};

// One card. It lives as long as the process, holds no memory of its own, and is safe for threads.
// Every function throws Error on failure, and leaves the calling thread's current CUDA device as it was.
class Device {
 public:
  virtual ~Device() = default;
  virtual int ordinal() const = 0;

  // Uninitialised memory that belongs to no session, for weights and results. It is freed with its last tensor, after
  // the work that was queued on it.
  virtual Tensor Allocate(DType dtype, const Shape& shape) = 0;

  // Uninitialised host memory that every card can copy to and from by itself. The tensor has plain elements.
  virtual Tensor AllocatePinned(DType dtype, const Shape& shape) = 0;

  // Between any two of host and device memory. Done when it returns; it does not wait for any session's work.
  virtual void Copy(const void* from, void* to, size_t bytes) = 0;

  virtual std::unique_ptr<Stream> NewStream(const StreamOptions& options) = 0;

  // Whether this thread has had an Error for want of a card's memory since it last asked. It does not throw.
  virtual bool TakeShortage() = 0;
};

// The end of the work that a stream held at some moment. It may outlive the stream, and is safe for threads.
class Fence {
 public:
  virtual ~Fence() = default;
  virtual bool IsPassed() const = 0;
  virtual void Wait() const = 0;
  // Makes the later work of a cudaStream_t wait, and not the host.
  virtual void Precede(void* stream) const = 0;
};

struct Transfer {
  enum class Way : uint8_t { kUp, kDown, kWithin };
  Way way;
  const void* from;
  void* to;
  size_t bytes;
};

// Work that a stream has recorded. It is used while that stream is entered, and does not outlive it.
class Recording {
 public:
  virtual ~Recording() = default;
  virtual size_t launches() const = 0;
  // False, for good, once something that it may refer to is gone.
  virtual bool IsCurrent() const = 0;
  // Queues the work. What it leaves in its memory lasts until the Send that must follow.
  virtual void Replay() = 0;
};

// One session's queue of work on a card, with its pool of memory, staging buffers and library handles.
// One thread at a time uses it, between Enter and Leave. It outlives the tensors of its pool.
class Stream {
 public:
  virtual ~Stream() = default;
  virtual Device& device() = 0;
  virtual void* handle() = 0;  // The cudaStream_t.

  // Makes the card the thread's current one, and restores the host's choice.
  virtual void Enter() = 0;
  virtual void Leave() noexcept = 0;

  // Uninitialised pooled memory, aligned to 256 bytes. Once released it may be reused by later work on this stream.
  virtual Tensor Allocate(DType dtype, const Shape& shape) = 0;

  // Queues copies that do not depend on each other. Downloads have arrived when it returns, after one wait. It is done
  // with what it uploads by then too, unless that is pinned: then until FinishUploads or the last Leave.
  virtual void Send(std::span<const Transfer> transfers) = 0;
  virtual void FinishUploads() noexcept = 0;
  // In stream order. One side of the copy may be on another card.
  virtual void Copy(const void* from, void* to, size_t bytes) = 0;
  virtual void Zero(void* data, size_t bytes) = 0;

  // Waits for the queued work. Like a download, it throws the Error, with the node's name, for a fault that a kernel
  // met in the data, such as an index out of range; the stream stays usable.
  virtual void Synchronize() = 0;
  virtual std::shared_ptr<const Fence> NewFence() = 0;

  // Gives back the pooled memory that no tensor uses, which outdates the recordings.
  virtual void Trim() = 0;

  // Records what `work` queues, in place of doing it. The memory that it allocates belongs to all recordings, and is
  // not to be kept. Throws Error if the work waits for the device or cannot be recorded; the stream stays usable.
  virtual std::unique_ptr<Recording> Record(FunctionRef<void()> work) = 0;

  // Waits for what `work` queues, and returns how many microseconds the device took for it.
  virtual double Time(FunctionRef<void()> work) = 0;
};

// The storage of every tensor on a device. Its kind is kArena for a stream's pool, and kHeap for Device::Allocate.
struct DeviceStorage : detail::Storage {
  DeviceStorage() { on_device = true; }
  Device* device = nullptr;
  Stream* stream = nullptr;  // Only for pooled memory.
  // Only for the result of a run that did not wait.
  mutable std::shared_ptr<const Fence> written;
};

// Null for a tensor on the host. A tensor without elements is always on the host, and serves for either.
const DeviceStorage* DeviceStorageOf(const Tensor& tensor);

// Makes `stream`, or the host if that is null, wait for the run that is still to write the tensor.
void AwaitWriter(const Tensor& tensor, Stream* stream);

// Whether the two share any bytes.
bool Overlap(const Tensor& a, const Tensor& b);

// CopyElements for plain data, where one or both tensors are on a device. It goes through `stream` if given, else
// through the stream whose pool holds one of them, else it blocks.
void CopyAcross(const Tensor& from, int64_t from_offset, Tensor& to, int64_t to_offset, int64_t count,
                Stream* stream = nullptr);

// The tensor itself if it is there already.
Tensor OnDevice(Tensor tensor, Stream& stream);
Tensor OnHost(Tensor tensor, Stream* stream, class Arena* arena);
// A copy that belongs to no session.
Tensor CopyToDevice(const Tensor& tensor, Device& device);

// Keeps a stream entered. It may be null.
class ScopedStream {
 public:
  explicit ScopedStream(Stream* stream) : stream_(stream) {
    if (stream_ != nullptr) stream_->Enter();
  }
  ScopedStream(const ScopedStream&) = delete;
  ScopedStream& operator=(const ScopedStream&) = delete;
  ~ScopedStream() {
    if (stream_ != nullptr) stream_->Leave();
  }

 private:
  Stream* stream_;
};

}  // namespace tfmini
