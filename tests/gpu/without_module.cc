// Stands in for tile_variants.cc in a build without the GPU module.
#include "tests/gpu/gpu_testing.h"

int tfmini::test::CodeArchitecture() { return 0; }
