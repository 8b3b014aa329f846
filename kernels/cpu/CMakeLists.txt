tfmini_layer(cpu tfmini_registry tfmini_io)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
target_link_libraries(tfmini_cpu PRIVATE Eigen3::Eigen hwy::hwy PkgConfig::RE2)
find_library(FARMHASH_LIBRARY farmhash REQUIRED)
find_path(SIPHASH_HEADERS highwayhash/sip_hash.h REQUIRED)
target_include_directories(tfmini_cpu SYSTEM PRIVATE ${SIPHASH_HEADERS})
target_link_libraries(tfmini_cpu PRIVATE PkgConfig::UTF8PROC ${FARMHASH_LIBRARY})
# Highway compiles for the baseline, AVX2 and AVX-512, or for NEON. The kernels need vectors of a known size, unlike SVE's.
set(unused_targets HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  set(unused_targets HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)
endif()
# Eigen runs inside ParallelFor and starts no threads of its own.
target_compile_definitions(tfmini_cpu PRIVATE EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY "HWY_DISABLED_TARGETS=(${unused_targets})")
# These round each product, as TensorFlow's kernels do, since graphs truncate their results.
set_source_files_properties(image/bilinear_rows.cc quantized/nudged_range.cc PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
# Otherwise a loop that chooses between two formulas is not vectorised.
set_source_files_properties(math/activations.cc math/division.cc math/unary.cc PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
