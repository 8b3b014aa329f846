# The two libraries that users link: tfmini::tfmini, which is shared, and tfmini::static.
set(layers tfmini_core tfmini_ir tfmini_registry tfmini_io tfmini_importers tfmini_cpu tfmini_compiler tfmini_runtime)
if(TARGET tfmini_mkl)
  list(APPEND layers tfmini_mkl)
endif()
list(TRANSFORM layers REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)

add_library(tfmini SHARED ${objects})
add_library(tfmini_static STATIC ${objects})
add_library(tfmini::tfmini ALIAS tfmini)
add_library(tfmini::static ALIAS tfmini_static)
foreach(library tfmini tfmini_static)
  set_target_properties(${library} PROPERTIES
    OUTPUT_NAME tfmini
    LINKER_LANGUAGE CXX
    ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${library} INTERFACE cxx_std_17)
  # This brings the other projects' libraries that the layers use.
  target_link_libraries(${library} PRIVATE tfmini_runtime)
endforeach()

set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(tfmini PROPERTIES LINK_DEPENDS ${exports})
# A wheel cannot hold the links that versions need.
if(NOT TFMINI_BUILD_PYTHON)
  set_target_properties(tfmini PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
# It is never unloaded: Protocol Buffers keeps pointers to its descriptors, and the pool's threads outlive a session.
target_link_options(tfmini PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
# A host's static Protocol Buffers would take the place of parts of the system's, and abort on a file registered twice.
target_link_options(tfmini INTERFACE LINKER:--exclude-libs,libprotobuf.a)
