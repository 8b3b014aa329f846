# The targets need no sanitizer: every build runs them on their seeds, on past findings and on seeded mutations.
add_library(fuzz_targets STATIC checkpoints.cc extensions.cc graph_case.cc graph_mutator.cc modules.cc operands.cc
                                readers.cc targets.cc value_mutator.cc)
target_link_libraries(fuzz_targets PUBLIC test_support PRIVATE ZLIB::ZLIB)
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)

add_library(fuzz_main OBJECT main.cc)
target_link_libraries(fuzz_main PUBLIC fuzz_targets)
if(TFMINI_SANITIZER STREQUAL "address")
  add_executable(tfmini-fuzz)
  target_link_libraries(tfmini-fuzz PRIVATE fuzz_main)
  target_link_options(tfmini-fuzz PRIVATE -fsanitize=fuzzer)
endif()
