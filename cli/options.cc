#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <string_view>

#include "cli/errors.h"
#include "cli/file_names.h"
#include "cli/limits.h"
#include "cli/precisions.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  tfmini-run frozen.pb --inspect
  tfmini-run frozen.pb --input image_tensor=photo.jpg --output detection_boxes
  tfmini-run frozen.pb --input input=photo.jpg --resize --mean 127.5 --scale 0.007843
  tfmini-run classifier.zip --input photo.jpg --resize --top 5 --labels labels.txt
  tfmini-run saved_model/ --input feeds.npz --compare expected.npz
  tfmini-run saved_model/ --input feeds.npz --input training=false --save results.npz
  tfmini-run frozen.pb --input image_tensor=photos/ --save results/ --skip-done
  tfmini-run style.pb --input content=photo.jpg --save-png styled.png
  tfmini-run frozen.pb --explain --dot | dot -Tsvg >plan.svg
  tfmini-run frozen.pb --input input=random:1x300x300x3 --benchmark 100 --threads 2
  tfmini-run model.ckpt.meta --input x --output logits --freeze frozen.pb

A NAME is node, node:1 or a signature key.
Exit status: 0 for success, 1 for a fault in the model, a feed or the run, or a failed --compare,
2 for a wrong command line.)";

// Shows each option with its value's name alone, without CLI11's notes on checks and counts.
class HelpFormatter : public CLI::Formatter {
 public:
  HelpFormatter() { column_width(28); }
  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string name = option->get_type_name();
    return name.empty() || option->get_items_expected_max() == 0 ? "" : " " + name;
  }
};

CLI::Option* AddPath(CLI::App& app, const char* name, const char* value_name, std::string& path, const char* help) {
  const auto not_empty = [](const std::string& text) { return std::string(text.empty() ? "the path is empty" : ""); };
  return app.add_option(name, path, help)->type_name(value_name)->check(not_empty);
}

// May be given many times, with one value each.
CLI::Option* AddList(CLI::App& app, const char* name, const char* value_name, std::vector<std::string>& values,
                     const std::string& help) {
  return app.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
}

void AddRunOptions(CLI::App& app, Options& options) {
  app.option_defaults()->group("Inputs and outputs");
  AddList(app, "--input", "[NAME=]VALUE", options.inputs,
          "Feed a .npy, a picture, a sound, a literal such as false or [[1,2]], random or\n"
          "random:1x300x300x3. A string input takes any file's bytes, lines:FILE with a\n"
          "string a line, or examples:FILE with a tf.Example for each line of JSON.\n"
          "A model's only input needs no NAME.\n"
          "--input FILE.npz feeds every array under its key.\n"
          "With a folder in place of a file, the model runs on each of its files");
  AddList(app, "--output", "NAME", options.outputs, "Fetch this tensor (default: the model's outputs)");
  AddList(app, "--init", "NODE", options.inits, "Run this node for its effect, before the first run");
  AddPath(app, "--save", "FILE.npz", options.save,
          "Write the outputs to an .npz, or the only one to a .npy or .png, in place\n"
          "of the summary; for a folder of inputs, to a folder");
  AddList(app, "--save-png", "[NAME=]FILE", options.save_pngs,
          "Write an output as a picture; for a folder of inputs, to a folder");
  app.add_option("--png-range", options.png_range, "The values that become black and white in a saved picture")
      ->type_name("LOW,HIGH")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_flag("--skip-done", options.skip_done, "Skip the files of a folder whose results are up to date");
  app.add_flag("--keep-state", options.keep_state,
               "Let each file of a folder start from the state that the last one left")
      ->excludes("--skip-done");
  app.add_option("--top", options.top, "Show the K highest scores of each row, in place of the summary")
      ->type_name("K");
  AddPath(app, "--labels", "FILE", options.labels, "Name those classes, with one label a line");
  AddPath(app, "--compare", "FILE.npz", options.compare, "Fetch that file's keys, and show each one's error");
  app.add_option(
         "--tolerance", options.tolerance,
         "The error that --compare allows, as a share of the largest value\n(default: 1e-4, and 0 for integers)")
      ->type_name("T")
      ->needs("--compare");

  app.option_defaults()->group("Pictures, which are fed as RGB from 0 to 255");
  app.add_flag("--resize", options.picture.resize, "Resize to the input's height and width");
  app.add_option("--mean", options.picture.mean, "Subtract these, or one value from all channels")
      ->type_name("R,G,B")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--scale", options.picture.scale, "Then multiply by this")->type_name("S");
  app.add_flag("--bgr", options.picture.bgr, "Then swap red and blue; in saved pictures too");
}

void AddModelOptions(CLI::App& app, Options& options) {
  app.option_defaults()->group("Loading");
  app.add_option("--signature", options.load.signature, "The signature whose keys are names (default: serving_default)")
      ->type_name("KEY");
  AddList(app, "--tags", "A,B", options.load.tags, "The SavedModel's MetaGraph (default: serve)")->delimiter(',');
  app.add_option("--checkpoint", options.load.checkpoint, "The weights for a .meta (default: those beside it)")
      ->type_name("PREFIX");
  app.add_option("--op-list", options.load.op_lists, "Further OpDefs, as a binary or text OpList")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_option("--plugin", options.load.plugins, "Custom ops, as a shared library or a CUDA source (.cu)")
      ->type_name("FILE")
      ->allow_extra_args(false);
  app.add_flag("--strict", options.load.strict, "Refuse what is otherwise tolerated with a warning");

  app.option_defaults()->group("Running");
  app.add_option("--device", options.session.device, "auto (the default), cpu, gpu or gpu:N")->type_name("DEVICE");
  const auto set_precision = [&options](const std::string& name) { options.session.precision = PrecisionNamed(name); };
  app.add_option_function<std::string>("--precision", set_precision,
                                       "How to multiply: fp32 (the default), bf16, or on a GPU tf32 or fp16")
      ->type_name("NAME")
      ->check(CLI::IsMember(PrecisionNames()));
  app.add_flag("--deterministic", options.session.deterministic,
               "Choose no GPU algorithm by timing it, so that equal inputs give equal bits");
  app.add_option("--threads", options.session.threads, "How many threads to use (default: one for each processor)")
      ->type_name("N");
  AddList(app, "--disable", "NAME,...", options.session.disable,
          "Switch optimisations off: all, or some of\n" + Joined(Optimizations(), ", "))
      ->delimiter(',');
}

void AddBounds(CLI::App& app, Options& options) {
  app.option_defaults()->group("Bounds");
  app.add_option("--timeout", options.session.timeout_seconds, "Stop the loading, or a run, that takes longer")
      ->type_name("SECONDS");
  const auto set_limits = [&options](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) SetLimit(setting, options.load.limits);
  };
  app.add_option_function<std::vector<std::string>>(
         "--limit", set_limits, "Change a limit, as in memory_bytes=2G. The names are\n" + LimitNames())
      ->type_name("NAME=VALUE")
      ->allow_extra_args(false);
  app.add_option("--allow-read", options.load.allow_read, "Let the graph read this file or folder, besides its own")
      ->type_name("PATH")
      ->allow_extra_args(false);
}

void AddActions(CLI::App& app, Options& options) {
  app.option_defaults()->group("Other work");
  app.add_flag("--devices", options.devices, "List the GPUs, or say why there are none; needs no MODEL");
  app.add_flag("--inspect", options.inspect, "Describe the model without running it");
  app.add_flag("--tensors", options.tensors,
               "List the tensors that can be fed and fetched, with their types and shapes");
  app.add_flag("--explain", options.explain, "Show the plan: each step's nodes, back end and kernel");
  app.add_flag("--dot", options.dot, "Draw the plan of --explain for Graphviz, coloured by device");
  app.add_option("--benchmark", options.benchmark_runs, "Time this many runs, after a warm-up")->type_name("RUNS");
  AddPath(app, "--profile", "TRACE.json", options.profile, "Show the time by op, and write a trace for Perfetto");
  AddPath(app, "--freeze", "OUT.pb", options.freeze,
          "Write a self-contained GraphDef, cut at each --input NAME;\nan input that is given a scalar literal, such "
          "as false, is fixed")
      ->excludes("--init");
  app.add_option("--dump", options.dump, "Print the graph after this pass of the compiler, and run nothing")
      ->type_name("PASS")
      ->excludes("--explain", "--dot", "--save", "--save-png", "--benchmark", "--profile", "--compare", "--top",
                 "--labels");
  app.add_flag("--json")
      ->description("Print one JSON object, and nothing else, on standard output")
      ->disable_flag_override();
}

bool IsDeviceName(std::string_view name) {
  if (name == "auto" || name == "cpu" || name == "gpu") return true;
  return name.starts_with("gpu:") && ParseNumber<unsigned>(name.substr(4)).has_value();
}

void Require(bool condition, const std::string& message) {
  if (!condition) throw UsageError(message);
}

void CheckValues(const Options& options, const CLI::App& app) {
  const PictureOptions& picture = options.picture;
  Require(picture.mean.size() <= 1 || picture.mean.size() == 3,
          fmt::format("--mean takes one value or three, not {}", picture.mean.size()));
  const auto is_finite = [](double value) { return std::isfinite(value); };
  Require(std::ranges::all_of(picture.mean, is_finite) && is_finite(picture.scale),
          "--mean and --scale must be finite");
  const std::vector<double>& range = options.png_range;
  Require(range.empty() || (range.size() == 2 && std::isnormal(range[1] - range[0])),
          "--png-range takes two finite values that differ, as in -1,1");
  Require(range.empty() || !options.save_pngs.empty(), "--png-range needs --save-png");
  Require(app.count("--timeout") == 0 || options.session.timeout_seconds > 0,
          fmt::format("--timeout needs more than 0 seconds, not {}", options.session.timeout_seconds));
  Require(options.session.threads >= 0, fmt::format("--threads cannot be {}", options.session.threads));
  Require(app.count("--benchmark") == 0 || options.benchmark_runs > 0,
          fmt::format("--benchmark needs at least one run, not {}", options.benchmark_runs));
  Require(app.count("--top") == 0 || options.top > 0,
          fmt::format("--top needs at least one class, not {}", options.top));
  Require(options.tolerance.value_or(0) >= 0, "--tolerance must be 0 or more");
  Require(IsDeviceName(options.session.device),
          fmt::format("--device takes auto, cpu, gpu or gpu:N, not '{}'", options.session.device));
  const std::vector<std::string> passes = Passes();
  Require(app.count("--dump") == 0 || std::ranges::count(passes, options.dump) > 0,
          fmt::format("--dump takes {}; not '{}'", Joined(passes, ", "), options.dump));
  const std::vector<std::string> known = Optimizations();
  for (const std::string& name : options.session.disable) {
    Require(name == "all" || std::ranges::count(known, name) > 0,
            fmt::format("--disable takes all, {}; not '{}'", Joined(known, ", "), name));
  }
}

}  // namespace

Options ParseOptions(std::span<const char* const> arguments) {
  Options options;
  CLI::App app("Runs a TensorFlow model of any age.", "tfmini-run");
  app.formatter(std::make_shared<HelpFormatter>());
  app.footer(kExamples);
  app.set_version_flag("--version", std::string("tfmini-run ") + Version(), "Print the version and exit");
  AddPath(app, "MODEL", "", options.model,
          "A GraphDef, a SavedModel folder, a .meta beside its checkpoint, or a\nzip or tar archive of one");
  AddRunOptions(app, options);
  AddModelOptions(app, options);
  AddBounds(app, options);
  AddActions(app, options);
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::CallForHelp&) {
    return {.reply = app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {.reply = std::string(version.what()) + '\n'};
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  Require(options.devices || !options.model.empty(), "MODEL is required");
  if (LowerCaseExtension(options.save) == ".png") options.save_pngs.push_back("=" + std::exchange(options.save, ""));
  options.explain |= options.dot;
  CheckValues(options, app);
  if (options.top == 0 && !options.labels.empty()) options.top = 5;
  options.load.timeout_seconds = options.session.timeout_seconds;
  options.load.restore = options.needs_session() || !options.freeze.empty();
  return options;
}

bool WantsJson(std::span<const char* const> arguments) {
  return std::ranges::any_of(arguments, [](std::string_view argument) { return argument == "--json"; });
}

}  // namespace tfmini::cli
