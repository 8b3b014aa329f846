#include "cli/saving.h"

#include <algorithm>

#include "cli/errors.h"
#include "cli/file_names.h"
#include "cli/picture_output.h"
#include "cli/text.h"

namespace tfmini::cli {
namespace {

// "NAME=PATH", "=PATH" or "PATH".
Destination ParsePng(const std::string& argument) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos) return {argument, ""};
  return {argument.substr(equals + 1), argument.substr(0, equals)};
}

}  // namespace

std::vector<std::string> OutputNames(const Model& model, const Options& options) {
  std::vector<std::string> names;
  const auto add = [&names](const std::string& name) {
    if (std::ranges::find(names, name) == names.end()) names.push_back(name);
  };
  for (const std::string& name : options.outputs) add(name);
  const auto is_unnamed = [](const std::string& argument) { return ParsePng(argument).picture_of.empty(); };
  const bool only_named_pictures =
      !options.save_pngs.empty() && std::ranges::none_of(options.save_pngs, is_unnamed) && options.save.empty();
  if (names.empty() && !only_named_pictures) {
    for (const TensorInfo& output : model.outputs()) add(output.name);
  }
  for (const std::string& argument : options.save_pngs) {
    if (!is_unnamed(argument)) add(ParsePng(argument).picture_of);
  }
  if (names.empty() && options.inits.empty()) Refuse("the model has no likely output; name one with --output");
  return names;
}

std::vector<Destination> Destinations(const Options& options, const std::vector<std::string>& fetches) {
  std::vector<Destination> destinations;
  for (const std::string& argument : options.save_pngs) {
    Destination png = ParsePng(argument);
    if (png.path.empty()) throw UsageError(fmt::format("--save-png {} lacks a path", argument));
    if (png.picture_of.empty()) {
      if (fetches.size() != 1) {
        throw UsageError(
            fmt::format("a PNG holds one output, so choose it with --save-png NAME={}; the outputs are: {}", png.path,
                        fetches.empty() ? "none" : Joined(fetches, ", ")));
      }
      png.picture_of = fetches[0];
    }
    if (std::ranges::count(destinations, png.path, &Destination::path) > 0) {
      throw UsageError(fmt::format("two pictures would be saved to '{}'", png.path));
    }
    destinations.push_back(std::move(png));
  }
  if (!options.save.empty()) destinations.push_back({options.save, ""});
  return destinations;
}

void RequireFittingName(const Destination& file, const std::vector<std::string>& fetches) {
  const std::string extension = HasExtension(file.path) ? LowerCaseExtension(file.path) : "";
  if (!file.picture_of.empty()) {
    if (extension.empty() || extension == ".png") return;
    throw UsageError(fmt::format("--save-png writes a PNG, so '{}' cannot end in {}", file.path, extension));
  }
  if (extension == ".npy" && fetches.size() != 1) {
    throw UsageError(
        fmt::format("a .npy holds one output, so choose it with --output, or save an .npz; the outputs are: {}",
                    fetches.empty() ? "none" : Joined(fetches, ", ")));
  }
  if (extension.empty() || extension == ".npz" || extension == ".zip" || extension == ".npy") return;
  throw UsageError(
      fmt::format("--save writes .npz, .npy and .png files, but not {}, as in '{}'", extension, file.path));
}

void Save(const NamedTensors& outputs, const std::vector<Destination>& destinations, const Options& options,
          std::vector<Message>& messages) {
  std::vector<Tensor> pictures(destinations.size());
  for (size_t i = 0; i < destinations.size(); ++i) {
    const std::string& name = destinations[i].picture_of;
    if (name.empty()) continue;
    const auto output = std::ranges::find(outputs, name, &NamedTensors::value_type::first);
    pictures[i] = OutputPicture(name, output->second, options, messages);
  }
  // The arrays, which come last, can be refused too, so they are written first.
  if (!destinations.empty() && destinations.back().picture_of.empty()) {
    const std::string& path = destinations.back().path;
    LowerCaseExtension(path) == ".npy" ? WriteNpy(path, outputs.at(0).second) : WriteNpz(path, outputs);
  }
  for (size_t i = 0; i < destinations.size(); ++i) {
    if (pictures[i].has_value()) WritePng(destinations[i].path, pictures[i]);
  }
}

}  // namespace tfmini::cli
