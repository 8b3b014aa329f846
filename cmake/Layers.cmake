# tfmini_layer(NAME [LIBRARIES...]) makes the static library tfmini_NAME from every source below the current folder.
function(tfmini_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cc)
  add_library(tfmini_${name} STATIC ${sources})
  target_include_directories(tfmini_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
  target_link_libraries(tfmini_${name} PUBLIC ${ARGN})
endfunction()
