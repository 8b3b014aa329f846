find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(tfmini-run ${sources})
target_link_libraries(tfmini-run PRIVATE tfmini_runtime tfmini_io CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json
                                         PkgConfig::UTF8PROC)
# These two run once and are nearly all library templates, so they are compiled for build speed.
set_source_files_properties(options.cc json_output.cc PROPERTIES COMPILE_OPTIONS -O1)
