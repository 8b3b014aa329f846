find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(tfmini_cli STATIC ${sources})
target_link_libraries(tfmini_cli PUBLIC tfmini_runtime tfmini_io fmt::fmt
                                 PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::UTF8PROC)
add_executable(tfmini-run main.cc)
target_link_libraries(tfmini-run PRIVATE tfmini_cli)
# These two run once and are nearly all library templates, so they are compiled for build speed.
set_source_files_properties(options.cc json_output.cc PROPERTIES COMPILE_OPTIONS -O1)
