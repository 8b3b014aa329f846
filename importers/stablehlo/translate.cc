// Calls are inlined here, so that constants and pending broadcasts pass through them. Loops and branches become
// functions.
#include "importers/stablehlo/translate.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "core/work.h"
#include "importers/read_graph.h"
#include "importers/stablehlo/site.h"

namespace tfmini::stablehlo {
namespace {

using xla::Builder;
using xla::Formula;
using Scope = std::unordered_map<ValueId, Operand>;

const Rules& AllRules() {
  static const Rules rules = [] {
    Rules all;
    AddElementWiseRules(all);
    AddShapeRules(all);
    AddTensorRules(all);
    return all;
  }();
  return rules;
}

Ref Argument(size_t index) { return {Ref::kArgument, static_cast<int32_t>(index)}; }

// A token is a bool.
DType StoredType(DType dtype) { return dtype == DType::kInvalid ? DType::kBool : dtype; }

// The values of `scope` that the regions read.
void FindCaptures(const std::vector<Region>& regions, const Scope& scope, std::set<ValueId>& captures) {
  for (const Region& region : regions) {
    for (const Operation& operation : region.operations) {
      std::ranges::copy_if(operation.operands, std::inserter(captures, captures.end()),
                           [&](ValueId id) { return scope.contains(id); });
      FindCaptures(operation.regions, scope, captures);
    }
  }
}

class Translator {
 public:
  Translator(const AttrMap& attrs, std::string name)
      : attrs_(attrs), module_(attrs.String("module")), name_(std::move(name)) {}

  std::vector<FunctionDef> Run() && {
    Builder b;
    const Region& main = module_.Function("main");
    const std::vector<DType> types = attrs_.Types("Tin");
    Operands results = Walk(b, main, MainArguments(b, main, types), {});
    const size_t outputs = attrs_.Types("Tout").size();
    if (results.size() > outputs) std::erase_if(results, [](const Operand& x) { return x.dtype == DType::kInvalid; });
    Require(results.size() == outputs, "its function gives another number of results than the node");
    AddFunction(name_, types, std::move(b), results);
    return std::move(functions_);
  }

 private:
  class OpSite final : public Site {
   public:
    OpSite(Translator& translator, Builder& b, const Operation& operation, const Scope& scope)
        : Site(b, translator.module_, operation, OperandsOf(operation, scope)), scope(scope), translator_(translator) {}

    Formula FormulaOf(const Region& region) const override {
      Builder inner;
      std::vector<ValueId> captured;
      Scope known = translator_.Captured(inner, *this, 0, captured);
      if (!captured.empty()) Fail(ErrorCode::kUnsupported, "its body reads a value from outside that is no constant");
      Refs refs;
      for (const Operand& x : translator_.Walk(inner, region, translator_.Arguments(region), std::move(known)))
        refs.push_back(x.ref);
      return std::move(inner).Finish(std::move(refs));
    }

    const Scope& scope;

   private:
    static Operands OperandsOf(const Operation& operation, const Scope& scope) {
      Operands operands;
      for (const ValueId id : operation.operands) {
        Require(scope.contains(id), "an operand is not defined");
        operands.push_back(scope.at(id));
      }
      return operands;
    }

    Translator& translator_;
  };

  Operand Typed(Ref ref, ValueId id) const {
    TensorType type = module_.TypeOf(id);
    return {{ref, type.dtype, std::move(type.shape)}};
  }

  Operands Arguments(const Region& region) const {
    Operands arguments;
    for (const ValueId id : region.arguments) arguments.push_back(Typed(Argument(arguments.size()), id));
    return arguments;
  }

  // Ahead of the node's inputs come the platform's number, the sizes that early versions ask for, and tokens.
  Operands MainArguments(Builder& b, const Region& main, const std::vector<DType>& types) const {
    const auto list = [this](const char* name) {
      return attrs_.Has(name) ? attrs_.Strings(name) : std::vector<std::string>();
    };
    Require(main.arguments.size() >= types.size(), "its function takes fewer arguments than the node");
    const size_t extra = main.arguments.size() - types.size();
    Operands arguments = Arguments(main);
    for (size_t i = 0; i < types.size(); ++i) {
      Operand& x = arguments[extra + i];
      Require(StoredType(x.dtype) == types[i], "an input has another type than its function takes");
      x.ref = x.dtype == DType::kInvalid
                  ? Argument(i)
                  : b.Add("EnsureShape", {Argument(i)}, {{"shape", Attr::OfShape(Shape(x.shape))}});
    }
    std::vector<xla::Size> leading;
    if (const std::vector<std::string> platforms = list("platforms"); platforms.size() > 1) {
      leading.emplace_back((std::ranges::find(platforms, "CPU") - platforms.begin()) % std::ssize(platforms));
    }
    for (const std::string& spec : list("dim_args_spec")) {
      uint16_t input = UINT16_MAX;
      uint16_t axis = UINT16_MAX;
      const char* const end = spec.data() + spec.size();
      if (const char* dot = std::from_chars(spec.data(), end, input).ptr; dot != end)
        std::from_chars(dot + 1, end, axis);
      leading.push_back(At(b.DimsOf(At(arguments, static_cast<int64_t>(extra + input))), axis));
    }
    for (size_t i = 0; i < extra; ++i) {
      Require(i < leading.size() || arguments[i].dtype == DType::kInvalid,
              "its function takes more arguments than the node");
      arguments[i].ref = b.Cast(b.Scalar(i < leading.size() ? leading[i] : 0), StoredType(arguments[i].dtype));
    }
    return arguments;
  }

  Operands Walk(Builder& b, const Region& region, const Operands& arguments, Scope scope) {
    if (++depth_ > std::min(CurrentLimits().call_depth, kDeepestNesting))
      FailPastLimit(&Limits::call_depth, "the depth of its calls");
    Require(arguments.size() == region.arguments.size(), "a function is given another number of arguments");
    for (size_t i = 0; i < arguments.size(); ++i) scope[region.arguments[i]] = arguments[i];
    for (const Operation& operation : region.operations) {
      CheckNodeCount(++visits_);
      CheckStop();
      OpSite site(*this, b, operation, scope);
      if (operation.kind() == "return") {
        --depth_;
        return site.operands;
      }
      Visit(site);
      Require(site.results.size() == operation.results.size(), "an op has another number of results");
      for (size_t i = 0; i < site.results.size(); ++i) scope[operation.results[i]] = std::move(site.results[i]);
    }
    Fail(ErrorCode::kInvalidModel, "a function does not return");
  }

  void Visit(OpSite& s) {
    std::string kind(s.operation.kind());
    if (kind == "custom_call") kind = fmt::format("@{}", module_.Get(s.operation, "call_target_name").Text());
    if (kind == "call" || kind == "composite") {
      const std::string_view callee = module_.Get(s.operation, kind == "call" ? "callee" : "decomposition").Text();
      s.results = Walk(s.b, module_.Function(callee), s.operands, {});
    } else if (kind == "while") {
      Loop(s);
    } else if (kind == "if" || kind == "case") {
      Branch(s, kind == "if");
    } else if (kind == "@tf.call_tf_function") {
      CallTensorFlow(s);
    } else if (const auto rule = AllRules().find(kind); rule == AllRules().end()) {
      Fail(ErrorCode::kUnsupported, "tfmini does not support its op stablehlo.{}{}",
           kind.starts_with('@') ? "custom_call " : "", kind);
    } else {
      try {
        rule->second(s);
      } catch (...) {
        RethrowWithContext("stablehlo." + kind);
      }
    }
  }

  // What an op's regions see of the values around them. Small constants are made again, and each other value is a
  // further argument, from `first` on.
  Scope Captured(Builder& inner, const OpSite& s, size_t first, std::vector<ValueId>& passed) const {
    std::set<ValueId> captures;
    FindCaptures(s.operation.regions, s.scope, captures);
    Scope scope;
    passed.clear();
    for (const ValueId id : captures) {
      Operand& x = scope[id] = s.scope.at(id);
      if (x.constant.has_value()) {
        x.ref = inner.Const(x.constant);
        if (x.pending_shape) x.pending_shape = inner.Vector(x.shape);
      } else {
        x = Typed(Argument(first + passed.size()), id);
        passed.push_back(id);
      }
    }
    return scope;
  }

  void AddFunction(const std::string& name, const std::vector<DType>& types, Builder b, const Operands& results) {
    FunctionDef function{{name}};
    Refs refs;
    for (const Operand& x : results) refs.push_back(Whole(b, x).ref);
    Formula formula = std::move(b).Finish(refs);
    const auto name_of = [&](Ref ref) {
      return ref.step == Ref::kArgument ? fmt::format("argument_{}", ref.port)
                                        : fmt::format("{}:{}", function.nodes[ref.step].name, ref.port);
    };
    for (const DType dtype : types)
      function.signature.inputs.push_back({name_of(Argument(function.signature.inputs.size())), dtype});
    for (xla::Step& step : formula.steps) {
      NodeDef node{fmt::format("{}_{}", step.op, function.nodes.size()), step.op, {}, std::move(step.attrs)};
      for (const Ref input : step.inputs) node.inputs.push_back(name_of(input));
      function.nodes.push_back(std::move(node));
    }
    for (size_t i = 0; i < refs.size(); ++i) {
      function.signature.outputs.push_back({fmt::format("result_{}", i), StoredType(results[i].dtype)});
      function.results[function.signature.outputs.back().name] = name_of(refs[i]);
    }
    functions_.push_back(std::move(function));
  }

  // Makes a function of each region, whose inputs are the op's operands from `first` on and then what any region
  // captures. The second one of a loop gives those back.
  struct Bodies {
    std::vector<FunctionAttr> functions;
    Refs inputs;
    std::vector<DType> types;
  };
  Bodies MakeBodies(OpSite& s, int first, bool is_loop) {
    Bodies bodies;
    xla::Values inputs;
    for (const Region& region : s.operation.regions) {
      Builder inner;
      std::vector<ValueId> passed;
      const Scope known = Captured(inner, s, s.count() - first, passed);
      if (bodies.functions.empty()) {
        inputs = s.Ins(first, s.count());
        for (const ValueId id : passed) inputs.push_back(Whole(s.b, s.scope.at(id)));
        for (const xla::Value& x : inputs) bodies.inputs.push_back(x.ref), bodies.types.push_back(StoredType(x.dtype));
      }
      Require(std::ssize(region.arguments) == s.count() - first, "a region takes another number of arguments");
      Operands results = Walk(inner, region, Arguments(region), known);
      for (size_t i = 0; is_loop && !bodies.functions.empty() && i < passed.size(); ++i)
        results.push_back(known.at(passed[i]));
      bodies.functions.push_back({fmt::format("{}/{}", name_, functions_.size())});
      AddFunction(bodies.functions.back().name, bodies.types, std::move(inner), results);
    }
    return bodies;
  }

  Attr ResultTypes(const Site& s) const {
    std::vector<DType> types;
    for (const ValueId id : s.operation.results) {
      if (const DType dtype = module_.TypeOf(id).dtype; dtype != DType::kInvalid || !s.operation.regions.empty())
        types.push_back(StoredType(dtype));
    }
    return Attr::Types(types);
  }

  static void GiveOutputs(Site& s, Ref first) {
    for (int32_t port = 0; port < std::ssize(s.operation.results); ++port) s.Give(Ref{first.step, port});
  }

  void Loop(OpSite& s) {
    const Bodies bodies = MakeBodies(s, 0, true);
    GiveOutputs(s, s.b.Add("StatelessWhile", bodies.inputs,
                           {{"T", Attr::Types(bodies.types)},
                            {"cond", Attr::Function(At(bodies.functions, 0))},
                            {"body", Attr::Function(At(bodies.functions, 1))}}));
  }

  void Branch(OpSite& s, bool is_if) {
    Bodies bodies = MakeBodies(s, 1, false);
    if (is_if) std::ranges::reverse(bodies.functions);
    bodies.inputs.insert(bodies.inputs.begin(), s.b.Cast(s.In(0).ref, DType::kInt32));
    Attr branches = Attr::Function({});
    branches.is_list = true;
    branches.functions = bodies.functions;
    GiveOutputs(s, s.b.Add("StatelessCase", bodies.inputs,
                           {{"Tin", Attr::Types(bodies.types)}, {"Tout", ResultTypes(s)}, {"branches", branches}}));
  }

  // jax2tf.call_tf, which names one of the graph's functions. It does not take the tokens.
  void CallTensorFlow(OpSite& s) {
    const std::optional<Attribute> index = module_.Get(s.operation, "tf.backend_config").Find("called_index");
    Require(index.has_value(), "a call of TensorFlow names no function");
    Refs inputs;
    std::vector<DType> types;
    for (const xla::Value& x : s.Ins(0, s.count())) {
      if (x.dtype != DType::kInvalid) inputs.push_back(x.ref), types.push_back(x.dtype);
    }
    const Attr function = Attr::Function(At(attrs_.Functions("function_list"), index ? index->Int() : -1));
    Ref output = s.b.Add("StatefulPartitionedCall", inputs,
                         {{"Tin", Attr::Types(types)}, {"Tout", ResultTypes(s)}, {"f", function}});
    for (const ValueId id : s.operation.results) {
      s.Give(module_.TypeOf(id).dtype == DType::kInvalid ? s.b.Number(0, DType::kBool)
                                                         : Ref{output.step, output.port++});
    }
  }

  const AttrMap& attrs_;
  Module module_;
  std::string name_;
  std::vector<FunctionDef> functions_;
  uint64_t depth_ = 0;
  uint64_t visits_ = 0;
};

}  // namespace

std::vector<FunctionDef> Translate(const AttrMap& attrs, const std::string& name) try {
  return Translator(attrs, name).Run();
} catch (...) {
  RethrowWithContext("its StableHLO module");
}

}  // namespace tfmini::stablehlo
