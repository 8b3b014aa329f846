find_package(GTest REQUIRED)

# Tests spend their time in the library, so they are compiled for build speed.
add_compile_options(-O0)
add_compile_definitions(TFMINI_SOURCE_DIR="${PROJECT_SOURCE_DIR}" TFMINI_BINARY_DIR="${PROJECT_BINARY_DIR}")
if(TFMINI_SANITIZER)
  add_compile_definitions(TFMINI_SANITIZED)
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC tfmini_models GTest::gmock)
foreach(extension ${TFMINI_EXTENSIONS})
  string(TOUPPER ${extension} name)
  target_compile_definitions(test_support PUBLIC TFMINI_HAS_${name})
  add_dependencies(test_support tfmini_${extension})
endforeach()

# Each folder is one test program, FOLDER_test.
foreach(suite allocations core ir registry io importers kernels runtime embedding cli gpu plugins bench fuzz faults)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${suite}/*_test.cc)
  if(sources)
    add_executable(${suite}_test ${sources})
    target_link_libraries(${suite}_test PRIVATE test_support GTest::gmock_main)
    add_test(NAME ${suite} COMMAND ${suite}_test --gtest_brief=1)
    set_tests_properties(${suite} PROPERTIES ENVIRONMENT_MODIFICATION TFMINI_VERIFY=set:1)
  endif()
endforeach()
target_sources(gpu_test PRIVATE gpu/kernel_case.cc)
add_dependencies(gpu_test tfmini-run)
if(TARGET tfmini_gpu)
  add_dependencies(gpu_test tfmini_gpu)
  target_sources(gpu_test PRIVATE gpu/tile_variants.cc)
  target_link_libraries(gpu_test PRIVATE tfmini_gpu_tiles)
else()
  target_sources(gpu_test PRIVATE gpu/without_module.cc)
endif()
add_dependencies(cli_test tfmini-run tfmini-detect)
find_package(nlohmann_json REQUIRED)
target_link_libraries(bench_test PRIVATE nlohmann_json::nlohmann_json)
add_dependencies(bench_test tfmini-run tfmini-bench)
find_package(Python3 REQUIRED)
add_test(NAME bench_scripts COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/bench/scripts_test.py)
set_tests_properties(bench_scripts PROPERTIES ENVIRONMENT TFMINI_BINARY_DIR=${PROJECT_BINARY_DIR})
add_test(NAME one_openmp_thread COMMAND kernels_test --gtest_brief=1 --gtest_filter=Mkl.MatMuls:Mkl.Convolutions)
set_tests_properties(one_openmp_thread PROPERTIES ENVIRONMENT OMP_THREAD_LIMIT=1)
add_dependencies(embedding_test tfmini-run)
add_subdirectory(compat)
add_subdirectory(host)
add_subdirectory(plugins)
set_tests_properties(plugins PROPERTIES ENVIRONMENT TFMINI_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache)

add_subdirectory(fuzz)
target_sources(faults_test PRIVATE faults/failing_allocator.cc)
target_link_options(faults_test PRIVATE LINKER:--wrap=malloc,--wrap=posix_memalign,--wrap=realloc,--wrap=free)
if(TFMINI_SANITIZER STREQUAL "thread")  # Its operator new cannot be replaced, and this test has one thread.
  set_target_properties(faults_test PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(faults PROPERTIES DISABLED ON)
endif()

# The tfmini side of tools/differential.
add_executable(tfmini-replay golden/replay.cc)
target_link_libraries(tfmini-replay PRIVATE test_support)

find_package(OpenMP REQUIRED COMPONENTS CXX)
target_link_libraries(embedding_test PRIVATE OpenMP::OpenMP_CXX)

# These are short beside the headers that they share, so they are compiled as one.
set_target_properties(cli_test embedding_test PROPERTIES UNITY_BUILD ON)
set_target_properties(runtime_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(
  runtime/control_flow_test.cc runtime/facts_test.cc runtime/model_test.cc runtime/passes_test.cc runtime/session_test.cc
  runtime/shapes_test.cc PROPERTIES UNITY_GROUP runtime)
