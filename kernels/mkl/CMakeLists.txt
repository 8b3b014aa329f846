# oneDNN's own CMake package asks for OpenCL on Debian, which tfmini does not use.
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp)
find_library(ONEDNN_LIBRARY dnnl)
if(TFMINI_WITH_ONEDNN AND ONEDNN_INCLUDE_DIR AND ONEDNN_LIBRARY)
  # Only to tell oneDNN to use one thread.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  tfmini_layer(mkl tfmini_registry)
  target_include_directories(tfmini_mkl SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
  target_link_libraries(tfmini_mkl PRIVATE ${ONEDNN_LIBRARY} OpenMP::OpenMP_CXX)
else()
  message(STATUS "Building without oneDNN: convolutions and matmuls will be slower")
endif()
