# A program that uses libtfmini.so, and Protocol Buffers under TensorFlow's names.
find_package(Protobuf REQUIRED)
set(stem tensorflow/core/framework/graph)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/${stem}.pb.cc ${generated}/${stem}.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR} ${stem}.proto
  DEPENDS ${stem}.proto)
add_library(host_objects OBJECT host.cc ${generated}/${stem}.pb.cc)
set_target_properties(host_objects PROPERTIES CXX_STANDARD 17)
target_include_directories(host_objects SYSTEM PRIVATE ${generated} ${Protobuf_INCLUDE_DIRS})
target_link_libraries(host_objects PUBLIC tfmini)

add_executable(host_shared_protobuf)
target_link_libraries(host_shared_protobuf PRIVATE host_objects protobuf::libprotobuf)
add_test(NAME host_shared_protobuf COMMAND host_shared_protobuf)

find_library(STATIC_PROTOBUF libprotobuf.a)
if(STATIC_PROTOBUF)
  add_executable(host_static_protobuf)
  target_link_libraries(host_static_protobuf PRIVATE host_objects ${STATIC_PROTOBUF})
  add_test(NAME host_static_protobuf COMMAND host_static_protobuf)
endif()

add_test(NAME exports COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_exports.sh ${CMAKE_NM} $<TARGET_FILE:tfmini>)
