# A project of its own that uses tfmini:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_TFMINI_IS && cmake --build build
# With -DTFMINI_GIT=URL, it builds tfmini from that repository instead.
cmake_minimum_required(VERSION 3.22)
project(embed LANGUAGES CXX)

if(TFMINI_GIT)
  include(FetchContent)
  FetchContent_Declare(tfmini GIT_REPOSITORY ${TFMINI_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(tfmini)
else()
  find_package(tfmini 0.1 REQUIRED)
endif()

add_executable(embed main.cc)
target_link_libraries(embed PRIVATE tfmini::tfmini)
