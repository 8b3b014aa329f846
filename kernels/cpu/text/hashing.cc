#include "kernels/cpu/text/hashing.h"

#include <farmhash.h>
#include <highwayhash/sip_hash.h>

#include <bit>
#include <cstring>

#include "kernels/cpu/text/register.h"
#include "kernels/cpu/text/strings.h"
#include "registry/ops/ids.h"

namespace tfmini {
namespace {

static_assert(std::endian::native == std::endian::little, "hashes read and write little-endian words");

constexpr uint64_t kMurmurFactor = 0xc6a4a7935bd1e995;

uint64_t Fold(uint64_t word) { return word ^ (word >> 47); }
uint64_t Absorb(uint64_t hash, uint64_t word) {
  return (hash ^ Fold(word * kMurmurFactor) * kMurmurFactor) * kMurmurFactor;
}
uint64_t Finish(uint64_t hash) { return Fold(Fold(hash) * kMurmurFactor); }

// MurmurHash64A under TensorFlow's seed.
uint64_t MurmurHash(std::string_view bytes) {
  uint64_t hash = 0xDECAFCAFFE ^ (bytes.size() * kMurmurFactor);
  while (!bytes.empty()) {
    uint64_t word = 0;
    const size_t count = std::min(bytes.size(), sizeof word);
    std::memcpy(&word, bytes.data(), count);
    bytes.remove_prefix(count);
    hash = count == sizeof word ? Absorb(hash, word) : (hash ^ word) * kMurmurFactor;
  }
  return Finish(hash);
}

class HashBucket : public Kernel {
 public:
  explicit HashBucket(const NodeView& node) : buckets_(node.attrs.Int("num_buckets")) {
    if (buckets_ < 1) Fail("num_buckets must be positive, not {}", buckets_);
    if (node.op != op::kStringToHashBucketStrong) {
      unkeyed_ = node.op == op::kStringToHashBucketFast ? Fingerprint64 : MurmurHash;
      return;
    }
    const std::vector<int64_t>& key = node.attrs.Ints("key");
    if (key.size() != 2) Fail("key must have 2 numbers, not {}", key.size());
    key_ = {static_cast<uint64_t>(key[0]), static_cast<uint64_t>(key[1])};
  }

  void Run(KernelContext& context) override {
    MapStrings<int64_t>(context, [this](const std::string& text) {
      const uint64_t hash = unkeyed_ != nullptr ? unkeyed_(text) : KeyedHash(key_, text);
      return static_cast<int64_t>(hash % static_cast<uint64_t>(buckets_));
    });
  }

 private:
  int64_t buckets_;
  uint64_t (*unkeyed_)(std::string_view) = nullptr;
  std::array<uint64_t, 2> key_{};
};

void Fingerprint(KernelContext& context) {
  Tensor data = context.input(0);
  RequireRank(context.input(1), 0, "method");
  const std::string& method = Strings(context.input(1))[0];
  if (method != "farmhash64") Fail("the method must be 'farmhash64', not {}", Excerpt(method));
  RequireMinRank(data, 1, "data");
  const int64_t rows = data.dim(0);
  const Shape shape = {rows, sizeof(uint64_t)};
  if (data.dtype() == DType::kString) {
    Tensor prints = context.Scratch(DType::kUInt64, data.shape());
    for (int64_t i = 0; i < data.size(); ++i) prints.data<uint64_t>()[i] = Fingerprint64(Strings(data)[i]);
    if (data.size() == rows) {
      context.SetOutput(0, Reinterpreted(prints, DType::kUInt8, shape));
      return;
    }
    data = prints;
  }
  uint8_t* out = context.Allocate(0, shape).data<uint8_t>();
  for (int64_t row = 0; row < rows; ++row) {
    const size_t width = data.byte_size() / rows;
    const uint64_t print = Fingerprint64({static_cast<const char*>(data.raw_data()) + row * width, width});
    std::memcpy(out + row * sizeof print, &print, sizeof print);
  }
}

}  // namespace

uint64_t Fingerprint64(std::string_view bytes) {
  return NAMESPACE_FOR_HASH_FUNCTIONS::Fingerprint64(bytes.data(), bytes.size());
}

uint64_t CombineFingerprints(uint64_t first, uint64_t second) { return Finish(Absorb(first ^ kMurmurFactor, second)); }

uint64_t KeyedHash(const std::array<uint64_t, 2>& key, std::string_view bytes) {
  const highwayhash::SipHashState::Key words = {key[0], key[1]};
  return highwayhash::SipHash(words, bytes.data(), bytes.size());
}

void RegisterHashKernels(KernelTable& kernels) {
  for (const char* op : {"StringToHashBucket", "StringToHashBucketFast", "StringToHashBucketStrong"}) {
    kernels.Add<HashBucket>(op);
  }
  kernels.Add("Fingerprint", Fingerprint,
              {.types = TypeSet(kNumberTypes + kHalfTypes) | kQuantizedTypes | TypeSet{DType::kBool, DType::kString}});
}

}  // namespace tfmini
