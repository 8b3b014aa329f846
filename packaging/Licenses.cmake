# Install rules for the licences of the code that is compiled into tfmini's own files.

# Those of the libraries that are all or partly headers: of the further arguments, or else of all that tfmini includes.
function(tfmini_install_header_licenses component folder)
  set(headers)
  if(NOT ARGN)
    set(ARGN Eigen/Core CLI/CLI.hpp nlohmann/json.hpp highwayhash/sip_hash.h hwy/highway.h fmt/core.h flatbuffers/flatbuffers.h)
  endif()
  foreach(header ${ARGN})
    unset(found)
    find_file(found ${header} PATH_SUFFIXES eigen3 NO_CACHE)
    if(found)
      list(APPEND headers ${found})
    endif()
  endforeach()
  install(CODE "
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Bundle.cmake]])
    tfmini_copy_licenses([[${folder}]] [[${headers}]])"
    COMPONENT ${component})
endfunction()

# The GPU module holds CUDA's static runtime. NVIDIA's installer, its Debian packages and its wheels each have the
# licence in another place.
function(tfmini_install_cuda_license component folder)
  file(REAL_PATH ${CMAKE_CUDA_COMPILER} nvcc)
  cmake_path(GET nvcc PARENT_PATH bin)
  file(GLOB found ${bin}/../EULA.txt /usr/share/doc/cuda-cudart-*/copyright /usr/share/doc/libcudart*/copyright
                  ${bin}/../*/nvidia_cuda_runtime*/licenses/License.txt ${bin}/../../../nvidia_cuda_runtime*/licenses/*)
  if(found)
    list(GET found 0 license)
    install(FILES ${license} DESTINATION ${folder} RENAME cuda.txt COMPONENT ${component})
  else()
    install(CODE [[message(WARNING "CUDA's licence was not found; add it before you pass the GPU module on")]]
            COMPONENT ${component})
  endif()
endfunction()
