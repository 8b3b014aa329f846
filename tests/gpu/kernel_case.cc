#include "tests/gpu/kernel_case.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "core/cast.h"
#include "core/tensors.h"
#include "registry/ops/cudnn_rnn_spec.h"
#include "tests/gpu/gpu_testing.h"

namespace tfmini::test {
namespace {

constexpr size_t kNone = std::string::npos;

std::vector<std::string> Split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (size_t start = 0, end = 0; end != kNone; start = end + 1) {
    end = text.find(separator, start);
    parts.emplace_back(text.substr(start, end - start));
  }
  return parts;
}

void Expand(const std::string& row, std::vector<std::string>& cases) {
  const size_t open = row.find('{');
  if (open == kNone) return cases.push_back(row);
  const size_t close = row.find('}');
  for (const std::string& choice : Split(row.substr(open + 1, close - open - 1), '|')) {
    Expand(row.substr(0, open) + choice + row.substr(close + 1), cases);
  }
}

template <class T>
std::vector<T> Numbers(const std::string& text, char separator = ',') {
  std::vector<T> numbers;
  for (const std::string& part : Split(text, separator)) {
    if (!part.empty()) numbers.push_back(static_cast<T>(std::stod(part)));
  }
  return numbers;
}

DType TypeNamed(std::string_view name) {
  constexpr std::pair<std::string_view, DType> kTypes[] = {
      {"f32", DType::kFloat32}, {"f64", DType::kFloat64}, {"f16", DType::kFloat16}, {"bf16", DType::kBFloat16},
      {"i32", DType::kInt32},   {"i64", DType::kInt64},   {"u8", DType::kUInt8},    {"bool", DType::kBool}};
  for (const auto& [word, dtype] : kTypes) {
    if (word == name) return dtype;
  }
  return DType::kInvalid;
}

Attr ParseAttr(const std::string& text) {
  if (text == "true" || text == "false") return Attr::Bool(text == "true");
  if (TypeNamed(text) != DType::kInvalid) return Attr::Type(TypeNamed(text));
  if (text.find_first_not_of("-.,0123456789") != kNone) return Attr::String(text);
  if (text.find(',') != kNone) return Attr::Ints(Numbers<int64_t>(text));
  return text.find('.') != kNone ? Attr::Float(std::stof(text)) : Attr::Int(std::stoll(text));
}

double ToleranceFor(DType dtype, double for_float32) {
  if (for_float32 == 0) return 0;
  if (dtype == DType::kFloat16) return 1e-2;
  if (dtype == DType::kBFloat16) return 5e-2;
  return dtype == DType::kFloat64 ? for_float32 * 1e-5 : for_float32;
}

// The same values on the device, one element past an aligned address.
Tensor Unaligned(const Tensor& tensor) {
  if (tensor.size() == 0) return tensor;
  Tensor longer(tensor.dtype(), {tensor.size() + 1});
  CopyElements(tensor, 0, longer, 1, tensor.size());
  return ViewOf(longer.ToDevice(), tensor.shape(), 1);
}

class Case {
 public:
  explicit Case(const std::string& text) {
    std::istringstream words(text);
    words >> node_.op;
    for (std::string word; words >> word;) {
      if (word != ">") {
        Read(word);
        continue;
      }
      node_ = {.inputs = {AddNode()}};
      words >> node_.op;
    }
    last_ = AddNode();
  }

  // Returns what is wrong, or nothing.
  std::string Check(double tolerance, OpCounts& on_gpu) const {
    const Model model = graph_.Load();
    std::vector<std::string> fetches(outputs_);
    for (int i = 0; i < outputs_; ++i) fetches[i] = last_ + ":" + std::to_string(i);
    Call plain = Session(model, {.device = "cpu", .threads = 1, .disable = {"all"}}).Prepare(names_, fetches);
    Call call = Session(model, OnGpu()).Prepare(names_, fetches);
    if (is_wrong_) {
      if (ErrorOf([&] { plain.Run(feeds_); }) == "no error") return "the CPU takes it";
      const std::string error = ErrorOf([&] { call.Run(feeds_); });
      return error.find("'op0'") != kNone ? "" : "the GPU should refuse node 'op0', but says: " + error;
    }
    const std::vector<Tensor> expected = plain.Run(feeds_);
    const auto differences = [&](const std::vector<Tensor>& feeds) -> std::string {
      const std::vector<Tensor> results = call.Run(feeds);
      for (int i = 0; i < outputs_; ++i) {
        const std::string why = Mismatch(results[i], expected[i], ToleranceFor(expected[i].dtype(), tolerance));
        if (!why.empty()) return fmt::format("output {} {}: {}; {}", i, expected[i].shape(), why, Describe(Step(call)));
      }
      return {};
    };
    if (std::string why = differences(feeds_); !why.empty()) return why;
    const StepInfo step = Step(call);

    std::vector<Tensor> views = feeds_;
    for (Tensor& view : views) view = Unaligned(view);
    if (const std::string why = differences(views); !why.empty()) return "with unaligned inputs, " + why;
    for (size_t i = 0; i < views.size(); ++i) {
      if (!AreIdentical(views[i].ToHost(), feeds_[i])) return "it overwrote feed " + names_[i];
    }

    if (step.backend == "gpu" && expected[0].size() != 0) ++on_gpu[step.op];
    if (may_leave_ || type_ != DType::kFloat32 || expected[0].size() == 0) return {};
    if (step.backend != "gpu") return "it did not run on the GPU: " + Describe(step);
    return std::ranges::count(step.nodes, last_) != 0 ? "" : "its last op was not fused";
  }

 private:
  static StepInfo Step(const Call& call) {
    for (const StepInfo& step : call.Explain()) {
      if (!step.op.starts_with("CopyTo") && std::ranges::count(step.nodes, "op0") != 0) return step;
    }
    return {.nodes = {"op0"}, .backend = "no back end"};
  }

  std::string AddNode() { return graph_.Add("op" + std::to_string(ops_++), node_.op, node_.inputs, node_.attrs); }

  void Read(const std::string& word) {
    const size_t equals = word.find('=');
    if (word == "?") {
      may_leave_ = true;
    } else if (word == "!") {
      is_wrong_ = true;
    } else if (word[0] == '#') {
      outputs_ = std::stoi(word.substr(1));
    } else if (word.starts_with("T=")) {
      type_ = TypeNamed(word.substr(2));
    } else if (equals != kNone && equals > 0) {
      node_.attrs.Set(word.substr(0, equals), ParseAttr(word.substr(equals + 1)));
    } else if (word[0] == '(') {
      node_.inputs.push_back(graph_.Const(Ints(Numbers<int32_t>(word.substr(1, word.size() - 2)))));
    } else if (word.find_first_not_of("-0123456789") == kNone) {
      node_.inputs.push_back(graph_.Const(Tensor::Scalar(std::stoi(word))));
    } else {
      if (word != "same") array_ = word;
      AddArray();
    }
  }

  void AddArray() {
    const bool is_constant = array_[0] == '=';
    const Tensor value = array_.ends_with("params") ? RnnParams() : Array(array_.substr(is_constant ? 1 : 0));
    may_leave_ |= value.size() == 0;
    if (is_constant) return node_.inputs.push_back(graph_.Const(value));
    names_.push_back(graph_.Input("in" + std::to_string(names_.size()), value.dtype()));
    node_.inputs.push_back(names_.back());
    feeds_.push_back(value);
  }

  Tensor Array(const std::string& word) {
    if (const size_t star = word.find('*'); star != kNone) {
      return Spoiled(Array(word.substr(0, star)), std::stoi(word.substr(star + 1)));
    }
    const size_t open = word.find('[');
    const size_t close = word.find(']');
    const DType dtype = open == 0 ? type_ : TypeNamed(word.substr(0, open));
    const Shape shape = Numbers<int64_t>(word.substr(open + 1, close - open - 1));
    const std::string rest = word.substr(close + 1);
    if (rest.starts_with('(')) {
      return CastTensor(Tensor::From(shape, Numbers<double>(rest.substr(1, rest.size() - 2))), dtype);
    }
    const char* usual = IsFloat(dtype)           ? "-1:1"
                        : dtype == DType::kBool  ? "0:2"
                        : dtype == DType::kUInt8 ? "0:255"
                                                 : "-9:9";
    const std::vector<float> range = Numbers<float>(rest.empty() ? usual : rest.substr(1), ':');
    const Tensor values = RandomFloats(shape, random_, range[0], range[1]);
    return CastTensor(dtype == DType::kBool ? CastTensor(values, DType::kInt32) : values, dtype);
  }

  Tensor Spoiled(const Tensor& array, int rarity) {
    constexpr double kSpecials[] = {NAN, INFINITY, -INFINITY, -INFINITY};
    std::vector<double> values = array.As(DType::kFloat64).ToVector<double>();
    for (double& value : values) {
      if (random_() % rarity == 0) value = kSpecials[random_() % std::size(kSpecials)];
    }
    return CastTensor(Tensor::From(array.shape(), values), array.dtype());
  }

  Tensor RnnParams() {
    const bool time_major = !node_.attrs.Has("time_major") || node_.attrs.Bool("time_major");
    const int64_t layers = feeds_[2].dim(time_major ? 0 : 1) / (node_.attrs.String("direction")[0] == 'b' ? 2 : 1);
    const int64_t size = CudnnRnnSpec(node_.attrs).Layout(layers, feeds_[2].dim(2), feeds_[0].dim(2)).size();
    return CastTensor(RandomFloats({size}, random_, -0.2F, 0.2F), type_);
  }

  GraphBuilder graph_;
  std::mt19937 random_{1};
  NodeDef node_;
  int ops_ = 0;
  std::string last_;
  std::string array_;
  std::vector<std::string> names_;
  std::vector<Tensor> feeds_;
  DType type_ = DType::kFloat32;
  int outputs_ = 1;
  bool may_leave_ = false;
  bool is_wrong_ = false;
};

}  // namespace

Outcome CheckRows(std::string_view rows, double tolerance) {
  std::vector<std::string> cases;
  for (const std::string& row : Split(rows, '\n')) {
    if (!row.empty()) Expand(row, cases);
  }
  Outcome outcome{.cases = static_cast<int>(cases.size())};
  for (const std::string& text : cases) {
    std::string why;
    try {
      why = Case(text).Check(tolerance, outcome.on_gpu);
    } catch (const std::exception& error) {
      why = error.what();
    }
    if (!why.empty()) outcome.failures.push_back(fmt::format("{}\n    {}", text, why));
  }
  return outcome;
}

}  // namespace tfmini::test
