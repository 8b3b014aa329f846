# The GPU back end is a module that the library loads on first use, so nothing else links a CUDA library.
find_program(CMAKE_CUDA_COMPILER NAMES $ENV{CUDACXX} nvcc PATHS $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without the GPU module: nvcc was not found")
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release 1[23]\\.")
  message(STATUS "Building without the GPU module: ${CMAKE_CUDA_COMPILER} is not of CUDA 12 or 13")
  return()
endif()

cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH cuda_bin)
cmake_path(GET cuda_bin PARENT_PATH cuda_root)
find_path(CUDNN_INCLUDE_DIR cudnn_version.h HINTS ${CUDNN_ROOT} ${cuda_root} PATH_SUFFIXES include)
find_library(CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 HINTS ${CUDNN_ROOT} ${cuda_root} PATH_SUFFIXES lib64 lib)
if(CUDNN_INCLUDE_DIR AND CUDNN_LIBRARY)
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h is_cudnn_9 REGEX "^#define CUDNN_MAJOR +9$")
endif()
if(NOT is_cudnn_9)
  message(STATUS "Building without the GPU module: cuDNN 9 was not found; CUDNN_ROOT may name its folder")
  return()
endif()

# Code for sm_X0 runs on every sm_XY, and the driver compiles the PTX for cards that are newer than this nvcc.
if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  string(REGEX MATCHALL "[0-9]+" majors "${known}")
  list(FILTER majors INCLUDE REGEX "^([89]|[1-9][0-9])0$")
  list(SORT majors COMPARE NATURAL)
  list(POP_BACK majors newest)
  list(TRANSFORM majors APPEND -real)
  set(CMAKE_CUDA_ARCHITECTURES 75-real ${majors} ${newest})
endif()

set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
if(NOT CMAKE_CUDA_COMPILER_LAUNCHER)
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# The tile kernels use instructions that only sm_90a has, which is the same card as sm_90. Tests link them too.
file(GLOB tile_sources CONFIGURE_DEPENDS products/tiles*.cu)
set(tile_architectures ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM tile_architectures REPLACE "^90-real$" "90a-real")
list(TRANSFORM tile_architectures REPLACE "^90$" "90a-real;90-virtual")
add_library(tfmini_gpu_tiles STATIC ${tile_sources})
set_target_properties(tfmini_gpu_tiles PROPERTIES CUDA_ARCHITECTURES "${tile_architectures}")
target_include_directories(tfmini_gpu_tiles PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_compile_options(tfmini_gpu_tiles PRIVATE -Xcompiler=-Wall,-Wextra)
target_link_libraries(tfmini_gpu_tiles PUBLIC CUDA::cudart_static)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc *.cu)
list(REMOVE_ITEM sources ${tile_sources})
add_library(tfmini_gpu MODULE ${sources})
set_target_properties(tfmini_gpu PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(tfmini_gpu SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
target_compile_options(tfmini_gpu PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
target_link_libraries(tfmini_gpu PRIVATE tfmini_registry tfmini_gpu_tiles CUDA::cublas CUDA::cublasLt CUDA::cufft
                                         ${CUDNN_LIBRARY})
target_link_options(tfmini_gpu PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_source_files_properties(backend.cc PROPERTIES COMPILE_DEFINITIONS TFMINI_VERSION="${PROJECT_VERSION}")
