# The flags behind the presets asan and tsan. They are clang's.
if(TFMINI_SANITIZER STREQUAL "address")
  # The check of function types compares addresses of type_info, which differ between a plug-in and its host.
  set(sanitizer_options -fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
elseif(TFMINI_SANITIZER STREQUAL "thread")
  set(sanitizer_options -fsanitize=thread)
else()
  message(FATAL_ERROR "TFMINI_SANITIZER must be address or thread, not '${TFMINI_SANITIZER}'")
endif()
add_compile_options(${sanitizer_options} -fno-omit-frame-pointer)
add_link_options(${sanitizer_options})
# Unrolled with all their checks, the tuned kernels take minutes to compile.
add_compile_definitions(TFMINI_UNROLLED=)

# libFuzzer's counters cost the tests little, so one tree serves both. Tracing comparisons is slow, and pays only in
# the readers.
function(tfmini_add_coverage)
  foreach(layer core ir registry cpu compiler runtime)
    target_compile_options(tfmini_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
  foreach(layer io importers text trees serving)
    if(TARGET tfmini_${layer})
      target_compile_options(tfmini_${layer} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table,trace-cmp)
    endif()
  endforeach()
endfunction()

function(tfmini_precompile_headers)
  set(headers <algorithm> <array> <atomic> <cmath> <complex> <filesystem> <functional> <map> <memory> <mutex> <numeric>
              <optional> <set> <span> <string> <unordered_map> <vector> <fmt/core.h>)
  foreach(layer core ir registry io importers cpu compiler runtime)
    target_precompile_headers(tfmini_${layer} PRIVATE ${headers})
  endforeach()
endfunction()

if(TFMINI_SANITIZER STREQUAL "address")
  cmake_language(DEFER CALL tfmini_add_coverage)
endif()
cmake_language(DEFER CALL tfmini_precompile_headers)
