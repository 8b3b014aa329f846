#include "runtime/plugins/nvrtc/source_op.h"

#include <algorithm>

#include "core/errors.h"
#include "core/shapes.h"
#include "registry/opdefs/op_spec.h"

namespace tfmini {
namespace {

constexpr int kLargestBlock = 1024;
constexpr std::string_view kBlank = " \t\r";

struct Pragma {
  int line;
  std::string_view key;
  std::string_view value;
};

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kBlank), text.size()));
  return text.substr(0, text.find_last_not_of(kBlank) + 1);
}

std::string_view TakeWord(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kBlank));
  text = Trimmed(text.substr(word.size()));
  return word;
}

// Fills in the code, too.
std::vector<Pragma> TakePragmas(std::string_view text, SourceOp& op) {
  std::vector<Pragma> pragmas;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    std::string_view rest = Trimmed(line);
    if (TakeWord(rest) == "#pragma" && TakeWord(rest) == "tfmini") {
      const std::string_view key = TakeWord(rest);
      const size_t comment = rest.find(" //", rest.find_last_of("'\"") + 1);
      pragmas.push_back({number, key, Trimmed(rest.substr(0, comment))});
    } else {
      op.code += line;
    }
    op.code += '\n';
  }
  return pragmas;
}

std::string_view SpecOf(const Pragma& pragma) { return pragma.value.substr(0, pragma.value.find('[')); }

size_t Define(SourceOp& op, std::string name) {
  if (std::ranges::count(op.names, name) != 0) Fail("'{}' names two things", name);
  op.names.push_back(std::move(name));
  return op.names.size() - 1;
}

// In an input's pattern, a new name on its own stands for whatever size the dimension has.
std::optional<std::string_view> TakeNewName(SpecScanner& scanner, const SourceOp& op) {
  SpecScanner ahead = scanner;
  if (ahead.Take("(")) return std::nullopt;
  const std::string_view word = ahead.Word();
  if ((word[0] >= '0' && word[0] <= '9') || std::ranges::count(op.names, word) != 0) return std::nullopt;
  if (!ahead.Take(",") && !ahead.Take("]")) return std::nullopt;
  return scanner.Word();
}

ShapePattern ReadPattern(std::string_view text, bool is_input, SourceOp& op) {
  ShapePattern pattern{.text = std::string(text)};
  SpecScanner scanner(text);
  scanner.Expect("[");
  for (bool first = true; !scanner.Take("]"); first = false) {
    if (!first) scanner.Expect(",");
    if (scanner.Take("...")) {
      if (std::exchange(pattern.ellipsis, pattern.dims.size())) Fail("a shape can have only one '...'");
    } else if (const auto name = is_input ? TakeNewName(scanner, op) : std::nullopt) {
      pattern.dims.push_back({.defines = Define(op, std::string(*name))});
    } else {
      pattern.dims.push_back({Expression(scanner, op.names)});
    }
  }
  scanner.ExpectEnd();
  return pattern;
}

void ReadArgument(const Pragma& pragma, const ArgDef& arg, SourceOp& op) {
  if (!arg.number_attr.empty() || !arg.type_list_attr.empty()) Fail("a CUDA source cannot take a list of tensors");
  const bool is_input = pragma.key == "input";
  const std::string_view text = pragma.value.substr(SpecOf(pragma).size());
  std::optional<ShapePattern> pattern;
  if (!text.empty()) pattern = ReadPattern(text, is_input, op);
  if (!is_input && !pattern && op.def.inputs.empty()) Fail("the output needs a shape, since the op has no input");
  const auto has_ellipsis = [](const std::optional<ShapePattern>& other) { return other && other->ellipsis; };
  if (!is_input && has_ellipsis(pattern) && std::ranges::none_of(op.patterns, has_ellipsis)) {
    Fail("no input's shape tells what '...' stands for");
  }
  op.patterns.push_back(std::move(pattern));
  op.size_names.push_back(Define(op, arg.name + "_size"));
}

void ReadSetting(const Pragma& pragma, SourceOp& op) {
  if (pragma.key == "option") return op.options.push_back(std::string(pragma.value));
  SpecScanner scanner(pragma.value);
  if (pragma.key == "threads") {
    op.threads.emplace(scanner, op.names);
  } else {
    const int64_t block = scanner.Int();
    if (block < 1 || block > kLargestBlock) Fail("a block has 1 to {} threads, not {}", kLargestBlock, block);
    op.block = static_cast<int>(block);
  }
  scanner.ExpectEnd();
}

bool IsIntAttr(const AttrDef& attr) { return attr.kind == Attr::Kind::kInt && !attr.is_list; }

// Defines the pattern's names in `values`, and `rest` if this is the first ellipsis.
bool Matches(const ShapePattern& pattern, const Shape& shape, std::vector<int64_t>& values, PartialShape& rest) {
  const int spare = shape.rank() - static_cast<int>(pattern.dims.size());
  if (spare < 0 || (spare > 0 && !pattern.ellipsis)) return false;
  const int split = static_cast<int>(pattern.ellipsis.value_or(0));
  if (pattern.ellipsis) {
    const Shape own = SubShape(shape, split, split + spare);
    if (rest.value_or(own) != own) return false;
    rest = own;
  }
  for (int i = 0; i < std::ssize(pattern.dims); ++i) {
    const ShapePattern::Dim& dim = pattern.dims[i];
    const int64_t size = shape[i < split ? i : i + spare];
    if (!dim.value) values[dim.defines] = size;
    if (dim.value && dim.value->Evaluate(values) != size) return false;
  }
  return true;
}

Shape Filled(const ShapePattern& pattern, const std::vector<int64_t>& values, const PartialShape& rest) {
  Shape shape;
  for (size_t i = 0; i <= pattern.dims.size(); ++i) {
    if (pattern.ellipsis == i) shape = Concatenated(std::move(shape), *rest);
    if (i < pattern.dims.size()) shape.push_back(pattern.dims[i].value->Evaluate(values));
  }
  return shape;
}

}  // namespace

SourceOp ParseSourceOp(const std::string& path, std::string_view text) {
  SourceOp op{.path = path};
  const std::vector<Pragma> pragmas = TakePragmas(text, op);
  const auto each = [&](std::initializer_list<std::string_view> keys, bool among, const auto& read) {
    for (const Pragma& pragma : pragmas) {
      try {
        if ((std::ranges::count(keys, pragma.key) != 0) == among) read(pragma);
      } catch (const Error&) {
        RethrowWithContext(fmt::format("{}({})", path, pragma.line));
      }
    }
  };
  each({"op", "attr", "input", "output", "threads", "block", "option"}, false, [](const Pragma& pragma) {
    Fail("#pragma tfmini takes op, attr, input, output, threads, block or option, not '{}'", pragma.key);
  });

  // The OpDef is parsed anew for each line, so that a fault is laid to the line that brought it.
  OpSpec spec;
  each({"op"}, true, [&](const Pragma& pragma) {
    if (!spec.name.empty()) Fail("a CUDA source holds one op, and this one has {} already", spec.name);
    SpecScanner scanner(pragma.value);
    spec.name = scanner.Word();
    scanner.ExpectEnd();
  });
  if (spec.name.empty()) Fail("the source has no line '#pragma tfmini op NAME'");
  each({"attr"}, true, [&](const Pragma& pragma) {
    spec.attrs.push_back(pragma.value);
    op.def = ParseOpDef(spec);
    if (IsIntAttr(op.def.attrs.back())) Define(op, op.def.attrs.back().name);
  });
  each({"input"}, true, [&](const Pragma& pragma) {
    spec.inputs.push_back(SpecOf(pragma));
    op.def = ParseOpDef(spec);
    ReadArgument(pragma, op.def.inputs.back(), op);
  });
  each({"output"}, true, [&](const Pragma& pragma) {
    spec.outputs.push_back(SpecOf(pragma));
    op.def = ParseOpDef(spec);
    ReadArgument(pragma, op.def.outputs.back(), op);
  });
  if (spec.outputs.empty()) Fail("the source has no line '#pragma tfmini output NAME: TYPE'");
  each({"threads", "block", "option"}, true, [&](const Pragma& pragma) { ReadSetting(pragma, op); });
  return op;
}

void PlanLaunch(const SourceOp& op, const AttrMap& attrs, std::span<const Shape> inputs, SourceLaunch& launch) {
  std::vector<int64_t>& values = launch.values;
  values.clear();
  for (const AttrDef& attr : op.def.attrs) {
    if (IsIntAttr(attr)) values.push_back(attrs.Int(attr.name));
  }
  values.resize(op.names.size());
  PartialShape rest;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.patterns[i] && !Matches(*op.patterns[i], inputs[i], values, rest)) {
      std::string earlier;
      for (size_t k = 0; k < i; ++k) earlier += fmt::format("; '{}' has {}", op.def.inputs[k].name, inputs[k]);
      Fail("input '{}' has shape {}, which does not fit {}{}", op.def.inputs[i].name, inputs[i], op.patterns[i]->text,
           earlier);
    }
    values[op.size_names[i]] = inputs[i].num_elements();
  }
  launch.outputs.clear();
  for (size_t i = inputs.size(); i < op.patterns.size(); ++i) {
    launch.outputs.push_back(op.patterns[i] ? Filled(*op.patterns[i], values, rest) : inputs[0]);
    values[op.size_names[i]] = launch.outputs.back().num_elements();
  }
  launch.threads = op.threads ? op.threads->Evaluate(values) : launch.outputs[0].num_elements();
  if (launch.threads < 0) Fail("the number of threads comes to {}", launch.threads);
}

}  // namespace tfmini
