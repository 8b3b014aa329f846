// What --save and --save-png mean.
#pragma once

#include <string>
#include <vector>

#include "cli/options.h"

namespace tfmini::cli {

struct Destination {
  std::string path;
  std::string picture_of;  // The output that becomes a PNG. Empty for the .npz of all outputs.
};

// The names to fetch: those of --output and of --save-png, or else the model's outputs.
std::vector<std::string> OutputNames(const Model& model, const Options& options);

// The .npz comes last. Throws UsageError if it is not clear which output is a picture.
std::vector<Destination> Destinations(const Options& options, const std::vector<std::string>& fetches);

// Writes nothing if an output is no picture.
void Save(const NamedTensors& outputs, const std::vector<Destination>& destinations, const Options& options,
          std::vector<Message>& messages);

}  // namespace tfmini::cli
