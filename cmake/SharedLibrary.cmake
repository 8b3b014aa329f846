# libtfmini.so. The layers that define the API go in whole, and draw in what they need of the others.
add_library(tfmini SHARED $<TARGET_OBJECTS:tfmini_core> $<TARGET_OBJECTS:tfmini_io> $<TARGET_OBJECTS:tfmini_runtime>)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(tfmini PROPERTIES
  LINKER_LANGUAGE CXX
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  LINK_DEPENDS ${exports}
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(tfmini INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(tfmini INTERFACE cxx_std_17)
target_link_libraries(tfmini PRIVATE tfmini_runtime tfmini_io)
# It is never unloaded: Protocol Buffers keeps pointers to its descriptors, and OpenMP's threads outlive a session.
target_link_options(tfmini PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
# A host's static Protocol Buffers would take the place of parts of the system's, and abort on a file registered twice.
target_link_options(tfmini INTERFACE LINKER:--exclude-libs,libprotobuf.a)
