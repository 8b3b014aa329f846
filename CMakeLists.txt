cmake_minimum_required(VERSION 3.22)
project(tfmini VERSION 0.1.0 LANGUAGES C CXX)

option(TFMINI_WITH_ONEDNN "Use oneDNN for convolutions, matmuls and RNNs, if it is installed" ON)
option(TFMINI_WITH_CUDA "Build the GPU module, if CUDA 12 or 13 and cuDNN 9 are installed" ON)
option(TFMINI_WITH_CODECS "Read and write PNG, JPEG and GIF, if their libraries are installed" ON)
option(TFMINI_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})

include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)
include(cmake/Plugin.cmake)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(UTF8PROC REQUIRED IMPORTED_TARGET libutf8proc)

foreach(folder core registry io importers kernels/cpu kernels/mkl runtime cli tools)
  add_subdirectory(${folder})
endforeach()

include(cmake/SharedLibrary.cmake)

if(TFMINI_WITH_CUDA)
  add_subdirectory(kernels/gpu)
endif()
add_subdirectory(examples)

if(TFMINI_BUILD_TESTS )
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
