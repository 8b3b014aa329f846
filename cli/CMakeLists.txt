find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(MEDIA REQUIRED IMPORTED_TARGET libtiff-4 libwebp sndfile)

# What tfmini-serve shares.
add_library(tfmini_cli_text STATIC advice.cc limits.cc text.cc)
target_include_directories(tfmini_cli_text PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(tfmini_cli_text PUBLIC fmt::fmt PRIVATE PkgConfig::UTF8PROC)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(advice|limits|main|text)\\.cc$")
add_library(tfmini_cli STATIC ${sources})
target_link_libraries(tfmini_cli PUBLIC tfmini_cli_text
                                 PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::MEDIA PkgConfig::UTF8PROC
                                         Threads::Threads)

# The build folder's command holds the library, and the one that is installed shares libtfmini.so.
add_executable(tfmini-run main.cc)
target_link_libraries(tfmini-run PRIVATE tfmini_cli tfmini_runtime)
foreach(extension ${TFMINI_EXTENSIONS})
  add_dependencies(tfmini-run tfmini_${extension})
endforeach()
add_executable(tfmini_installed_run main.cc)
target_link_libraries(tfmini_installed_run PRIVATE tfmini_cli tfmini)
set_target_properties(tfmini_installed_run PROPERTIES
  OUTPUT_NAME tfmini-run EXPORT_NAME run RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# These run once and are nearly all library templates, so they are compiled for build speed.
set_source_files_properties(example_feed.cc json_output.cc options.cc PROPERTIES COMPILE_OPTIONS -O1)
