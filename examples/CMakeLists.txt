add_executable(tfmini-detect detect/main.cc)
target_link_libraries(tfmini-detect PRIVATE tfmini_runtime)

# The plug-ins have CUDA kernels wherever the GPU module is built, and for the same cards.
if(TARGET tfmini_gpu)
  get_target_property(CMAKE_CUDA_ARCHITECTURES tfmini_gpu CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_STANDARD 17)
  enable_language(CUDA)
endif()
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
tfmini_add_plugin(add_one add_one/add_one.cc add_one/launch.cu)
tfmini_add_plugin(bilinear_sample bilinear_sample/bilinear_sample.cc bilinear_sample/launch.cu)
