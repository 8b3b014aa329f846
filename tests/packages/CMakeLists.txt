# The other ways to use an installed tfmini, for scripts/test-packages.sh. EXAMPLES is a copy of the examples.
cmake_minimum_required(VERSION 3.22)
project(users LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(tfmini 0.1 REQUIRED COMPONENTS static)
find_package(PkgConfig REQUIRED)
pkg_check_modules(shared REQUIRED IMPORTED_TARGET tfmini)
pkg_check_modules(static REQUIRED IMPORTED_TARGET tfmini-static)

add_library(main OBJECT ${EXAMPLES}/embed/main.cc)
target_include_directories(main PRIVATE ${shared_INCLUDE_DIRS})
foreach(library tfmini::static PkgConfig::shared PkgConfig::static)
  string(MAKE_C_IDENTIFIER embed_${library} program)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE main ${library})
endforeach()

tfmini_add_plugin(add_one ${EXAMPLES}/add_one/add_one.cc)
add_custom_target(run_plugin ALL
  tfmini::run ${EXAMPLES}/add_one/graph.pbtxt --input x=[1] --plugin $<TARGET_FILE:add_one> VERBATIM)
