add_subdirectory(models)

find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tfmini-bench ${sources})
target_link_libraries(tfmini-bench PRIVATE tfmini_cli tfmini_models benchmark::benchmark CLI11::CLI11)
if(TARGET tfmini_gpu)
  add_dependencies(tfmini-bench tfmini_gpu)
endif()

# Only measure.cc has code that is timed, so the rest is compiled for build speed.
list(FILTER sources EXCLUDE REGEX "/measure\\.cc$")
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(machine.cc PROPERTIES COMPILE_DEFINITIONS TFMINI_BUILD_TYPE="$<CONFIG>")
