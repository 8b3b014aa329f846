find_package(Protobuf REQUIRED)
pkg_check_modules(SNAPPY REQUIRED IMPORTED_TARGET snappy)

tfmini_layer(importers tfmini_registry)
target_link_libraries(tfmini_importers PRIVATE protobuf::libprotobuf PkgConfig::SNAPPY)

# Generated headers count as system headers, which keeps warnings and linters out of them.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/proto)
file(MAKE_DIRECTORY ${generated})
target_include_directories(tfmini_importers SYSTEM PRIVATE ${generated})

file(GLOB protos CONFIGURE_DEPENDS proto/*.proto)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  add_custom_command(
    OUTPUT ${generated}/${name}.pb.cc ${generated}/${name}.pb.h
    COMMAND protobuf::protoc --cpp_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR}/proto ${proto}
    DEPENDS ${protos})
  target_sources(tfmini_importers PRIVATE ${generated}/${name}.pb.cc)
endforeach()
