// What --save and --save-png mean.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

struct Destination {
  std::string path;
  std::string picture_of;  // The output that becomes a PNG. Empty for the .npz or .npy of all outputs.

  const char* option() const { return picture_of.empty() ? "--save" : "--save-png"; }
};

// The names to fetch: those of --output and of --save-png, or else the model's outputs.
std::vector<std::string> OutputNames(const Model& model, const Options& options);

// That of --save comes last. Throws UsageError if it is not clear which output is a picture.
std::vector<Destination> Destinations(const Options& options, const std::vector<std::string>& fetches);

// For a destination that is a file. Throws UsageError if its name says another format than it would get.
void RequireFittingName(const Destination& file, const std::vector<std::string>& fetches);

// Writes nothing if an output cannot be saved as asked.
void Save(const NamedTensors& outputs, const std::vector<Destination>& destinations, const Options& options,
          std::vector<Message>& messages);

}  // namespace tfmini::cli
