#include "runtime/plugins/nvrtc/unit.h"

#include <bit>
#include <set>

#include "core/types.h"

namespace tfmini {
namespace {

constexpr std::string_view kHelpers = R"(
namespace tfmini {
template <class T, int N> struct List {
  T values[N > 0 ? N : 1];
  __device__ constexpr int size() const { return N; }
  __device__ constexpr T operator[](long long i) const { return values[i]; }
};
template <char... C> struct Text {
  __device__ constexpr bool operator==(const char* text) const { return ((*text++ == C) && ...) && *text == 0; }
  __device__ constexpr bool operator!=(const char* text) const { return !(*this == text); }
};
}
#define TFMINI_KERNEL(index) __device__ __forceinline__ void TfminiOp::TfminiRun(const long long index) const
)";

struct CudaType {
  DType dtype;
  std::string_view name;
  std::string_view header = {};
};

constexpr CudaType kCudaTypes[] = {
    {DType::kFloat32, "float"},
    {DType::kFloat64, "double"},
    {DType::kFloat16, "__half", "cuda_fp16.h"},
    {DType::kBFloat16, "__nv_bfloat16", "cuda_bf16.h"},
    {DType::kComplex64, "float2"},
    {DType::kComplex128, "double2"},
    {DType::kBool, "bool"},
    {DType::kInt8, "signed char"},
    {DType::kInt16, "short"},
    {DType::kInt32, "int"},
    {DType::kInt64, "long long"},
    {DType::kUInt8, "unsigned char"},
    {DType::kUInt16, "unsigned short"},
    {DType::kUInt32, "unsigned"},
    {DType::kUInt64, "unsigned long long"},
};

// Any bytes, between quotes of either kind.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_special = byte < ' ' || byte == 127 || c == '\\' || c == '"' || c == '\'';
    escaped += is_special ? fmt::format("\\{:03o}", byte) : std::string(1, c);
  }
  return escaped;
}

// Builds the struct whose member function the kernel is, so that the op's names need no parameter list.
class UnitWriter {
 public:
  std::string_view TypeName(DType dtype) {
    for (const CudaType& type : kCudaTypes) {
      if (type.dtype != StorageType(dtype)) continue;
      if (!type.header.empty()) headers_.insert(type.header);
      return type.name;
    }
    Fail(ErrorCode::kUnsupported, "a CUDA source cannot take tensors of type {}", dtype);
  }

  void Pass(std::string_view type, std::string_view name) {
    passed_ += fmt::format("  {} {};\n", type, name);
    parameters_ += fmt::format("{} p{}, ", type, count_);
    arguments_ += fmt::format("p{}, ", count_++);
  }

  void CompileIn(const AttrDef& def, const Attr& value) {
    std::string items;
    if (def.is_list && def.kind == Attr::Kind::kInt) {
      for (const int64_t item : value.ints) items += fmt::format("(long long){}ULL, ", static_cast<uint64_t>(item));
      fixed_ += fmt::format("  tfmini::List<long long, {}> {}{{{{{}}}}};\n", value.size(), def.name, items);
    } else if (def.is_list && def.kind == Attr::Kind::kFloat) {
      for (const float item : value.floats)
        items += fmt::format("__uint_as_float({}U), ", std::bit_cast<uint32_t>(item));
      fixed_ += fmt::format("  tfmini::List<float, {}> {}{{{{{}}}}};\n", value.size(), def.name, items);
    } else if (!def.is_list && def.kind == Attr::Kind::kString) {
      for (const char c : value.strings.at(0)) items += fmt::format("{}char({})", items.empty() ? "" : ", ", int{c});
      fixed_ += fmt::format("  tfmini::Text<{}> {}{{}};\n", items, def.name);
    } else if (!def.is_list && def.kind == Attr::Kind::kType) {
      fixed_ += fmt::format("  using {} = {};\n", def.name, TypeName(static_cast<DType>(value.ints.at(0))));
    }
  }

  std::string Around(const SourceOp& op) const {
    std::string unit = "#line 1 \"<tfmini>\"\n";
    for (const std::string_view header : headers_) unit += fmt::format("#include <{}>\n", header);
    unit += kHelpers;
    unit += fmt::format(R"(struct TfminiOp {{
{}{}  __device__ __forceinline__ void TfminiRun(long long) const;
}};
extern "C" __global__ void __launch_bounds__({}) {}({}long long count) {{
  const long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (index < count) TfminiOp{{{}}}.TfminiRun(index);
}}
#line 1 "{}"
)",
                        passed_, fixed_, op.block, kUnitEntry, parameters_, arguments_, Escaped(op.path));
    return unit + op.code;
  }

 private:
  std::set<std::string_view> headers_;
  std::string passed_;
  std::string fixed_;
  std::string parameters_;
  std::string arguments_;
  int count_ = 0;
};

}  // namespace

std::string TranslationUnit(const SourceOp& op, const AttrMap& attrs) {
  if (op.code.find("TFMINI_KERNEL") == std::string::npos) Fail("'{}' has no TFMINI_KERNEL(i) {{ ... }}", op.path);
  UnitWriter writer;
  const auto type_of = [&](const ArgDef& arg) { return writer.TypeName(ArgTypes({arg}, attrs).at(0)); };
  for (const ArgDef& arg : op.def.inputs) writer.Pass(fmt::format("const {}*", type_of(arg)), arg.name);
  for (const ArgDef& arg : op.def.outputs) writer.Pass(fmt::format("{}*", type_of(arg)), arg.name);
  for (const std::string& name : op.names) writer.Pass("long long", name);
  for (const AttrDef& def : op.def.attrs) {
    const Attr* value = attrs.Find(def.name);
    if (value == nullptr) Fail("the node has no attr '{}'", def.name);
    if (IsPassedAttr(def)) writer.Pass(def.kind == Attr::Kind::kFloat ? "float" : "bool", def.name);
    writer.CompileIn(def, *value);
  }
  return writer.Around(op);
}

}  // namespace tfmini
