# tfmini_add_plugin(NAME SOURCE...) makes the plug-in libNAME.so. It needs tfmini's headers and nothing that is built.
# Sources named *.cu count only where the CUDA language is enabled, and then all sources see TFMINI_PLUGIN_CUDA.
function(tfmini_add_plugin name)
  set(host_sources ${ARGN})
  list(FILTER host_sources EXCLUDE REGEX "\\.cu$")
  if(CMAKE_CUDA_COMPILER_LOADED AND NOT "${host_sources}" STREQUAL "${ARGN}")
    add_library(${name} MODULE ${ARGN})
    target_compile_definitions(${name} PRIVATE TFMINI_PLUGIN_CUDA)
  elseif(host_sources)
    add_library(${name} MODULE ${host_sources})
  else()
    message(FATAL_ERROR "tfmini_add_plugin(${name}) needs a C or C++ source, or enable_language(CUDA) before it")
  endif()
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:tfmini::tfmini,INTERFACE_INCLUDE_DIRECTORIES>)
  set_target_properties(${name} PROPERTIES
    C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
