#include <limits>

#include "core/cast.h"
#include "core/tensors.h"
#include "tests/fuzz/mutators.h"

namespace tfmini::fuzz {
namespace {

using Kind = Attr::Kind;

constexpr int64_t kMostElements = 4096;
constexpr int64_t kEdgeInts[] = {255,       256,       65536,         1 << 30,          INT32_MAX,        INT32_MIN,
                                 INT64_MAX, INT64_MIN, INT64_MAX - 1, int64_t{1} << 32, int64_t{1} << 62, -(1 << 30)};
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kEdgeReals[] = {
    0,   -0.0, 1,    -1,   0.5,   1e-30,     1e-42,      1000,
    3e9, -3e9, 1e19, 3e38, -3e38, kInfinity, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
constexpr DType kCommonTypes[] = {DType::kFloat32, DType::kFloat64,   DType::kFloat16, DType::kInt32,   DType::kInt64,
                                  DType::kUInt8,   DType::kInt8,      DType::kBool,    DType::kString,  DType::kQUInt8,
                                  DType::kUInt64,  DType::kComplex64, DType::kVariant, DType::kResource};

int64_t MutatedInt(int64_t value, Random& random) {
  if (random.OneIn(3)) return random.Among(kEdgeInts);
  const uint64_t base = random.OneIn(2) ? value : 0;
  return static_cast<int64_t>(base + random.Below(7) - 3);
}

Shape MutatedShape(const Shape& shape, Random& random) {
  std::vector<int64_t> dims(shape.begin(), shape.end());
  const int64_t choice = dims.empty() ? 0 : random.Below(6);
  if (choice == 0) {
    dims.insert(dims.begin() + random.Below(dims.size() + 1), random.Below(3));
  } else if (choice == 1) {
    dims.erase(dims.begin() + random.Below(dims.size()));
  } else if (choice == 2) {
    // Only a tensor without elements can have a huge axis.
    random.Among(dims) = random.Among(kEdgeInts);
    random.Among(dims) = 0;
  } else {
    random.Among(dims) = RandomSize(random);
  }
  return dims;
}

bool MutateTensor(StoredTensor& stored, Random& random) {
  if (stored.shape.num_elements() == 0 || random.OneIn(3)) {
    stored = Refilled(stored, MutatedShape(stored.shape, random));
    return true;
  }
  stored = Refilled(stored, stored.shape);
  Tensor& values = stored.values;
  const int64_t at = random.Below(values.size());
  if (values.dtype() == DType::kString) {
    MutateBytes(values.data<std::string>()[at], random);
    return true;
  }
  const bool real = IsFloat(values.dtype()) || IsComplex(values.dtype());
  const Tensor value = real ? Tensor::Scalar(random.Among(kEdgeReals))
                            : Tensor::Scalar(MutatedInt(IntAt(CastTensor(values, DType::kInt64), at), random));
  FillElements(CastTensor(value, values.dtype()), 0, values, at, random.OneIn(4) ? values.size() - at : 1);
  return !real && value.data<int64_t>()[0] / 16 == 0;
}

template <class T>
void MutateLength(std::vector<T>& list, Random& random) {
  if (list.empty()) return;
  random.OneIn(2) ? list.pop_back() : list.push_back(T(list.back()));
}

}  // namespace

void MutateBytes(std::string& bytes, Random& random) {
  const size_t at = random.Below(bytes.size() + 1);
  const size_t count = random.Below(8) + 1;
  switch (random.Below(8)) {
    case 0:
      return bytes.resize(at);
    case 1:
      return void(bytes.erase(at, count));
    case 2:
      return void(bytes.insert(at, bytes.substr(random.Below(bytes.size() + 1), count)));
    case 3:
      return void(bytes.replace(at, count, count, random.OneIn(2) ? '\xff' : '\0'));
    default:
      bytes.replace(at, 1, 1, static_cast<char>(random.Below(256)));
  }
}

int64_t RandomSize(Random& random) {
  return random.OneIn(2) ? random.Below(6) : (int64_t{8} << random.Below(4)) + random.Below(3) - 1;
}

StoredTensor Refilled(const StoredTensor& stored, const Shape& shape) {
  if (shape.num_elements() > kMostElements || stored.shape.num_elements() > kMostElements) Fail("it is too large");
  const Tensor from = stored.Expand();
  Tensor to(from.dtype(), shape);
  for (int64_t at = 0; from.size() != 0 && at < to.size(); at += from.size()) {
    CopyElements(from, 0, to, at, std::min(from.size(), to.size() - at));
  }
  return StoredTensor::Of(to);
}

bool MutateAttr(Attr& attr, const Attr* allowed, Random& random) {
  if (attr.size() == 0) Fail("the list is empty");
  if (attr.is_list && attr.kind != Kind::kTensor && random.OneIn(5)) {
    MutateLength(attr.ints, random);
    MutateLength(attr.floats, random);
    MutateLength(attr.strings, random);
    MutateLength(attr.shapes, random);
    MutateLength(attr.functions, random);
    return true;
  }
  const int64_t at = random.Below(attr.size());
  const bool restricted = allowed != nullptr && allowed->kind == attr.kind && allowed->size() != 0;
  switch (attr.kind) {
    case Kind::kInt:
      attr.ints[at] = MutatedInt(attr.ints[at], random);
      return true;
    case Kind::kBool:
      attr.ints[at] ^= 1;
      return true;
    case Kind::kType:
      attr.ints[at] = restricted ? random.Among(allowed->ints) : static_cast<int64_t>(random.Among(kCommonTypes));
      return false;
    case Kind::kFloat:
      attr.floats[at] = static_cast<float>(random.Among(kEdgeReals));
      return false;
    case Kind::kString:
      restricted ? void(attr.strings[at] = random.Among(allowed->strings)) : MutateBytes(attr.strings[at], random);
      return true;
    case Kind::kShape:
      attr.shapes[at] = random.OneIn(4) ? PartialShape() : MutatedShape(attr.shapes[at].value_or(Shape{-1}), random);
      return true;
    case Kind::kTensor:
      return MutateTensor(attr.tensors[at], random);
    default:
      Fail("the attr names something");
  }
}

}  // namespace tfmini::fuzz
