# libtensorflow.so.2 on tfmini's public API. It has a folder of its own, so that it shadows no real one by accident.
find_package(Protobuf REQUIRED)
add_custom_command(
  OUTPUT c_api.pb.cc c_api.pb.h
  COMMAND protobuf::protoc --cpp_out=. -I${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/c_api.proto
  DEPENDS c_api.proto)
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(tfmini_tensorflow SHARED ${sources} c_api.pb.cc)
add_library(tfmini::tensorflow ALIAS tfmini_tensorflow)
target_include_directories(tfmini_tensorflow PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                           PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tfmini_tensorflow SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tfmini_tensorflow PRIVATE tfmini fmt::fmt protobuf::libprotobuf)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tfmini_tensorflow PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
set_target_properties(tfmini_tensorflow PROPERTIES OUTPUT_NAME tensorflow EXPORT_NAME tensorflow LINK_DEPENDS ${exports})

# Programs may name TensorFlow's second library too. This one only brings in the first.
file(CONFIGURE OUTPUT framework.c CONTENT "int tfmini_tensorflow_framework;")
add_library(tfmini_tensorflow_framework SHARED ${CMAKE_CURRENT_BINARY_DIR}/framework.c)
target_link_options(tfmini_tensorflow_framework PRIVATE LINKER:--no-as-needed)
target_link_libraries(tfmini_tensorflow_framework PRIVATE tfmini_tensorflow)
set_target_properties(tfmini_tensorflow_framework PROPERTIES OUTPUT_NAME tensorflow_framework)

set_target_properties(tfmini_tensorflow tfmini_tensorflow_framework PROPERTIES
  SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tfmini-tensorflow/lib)
