# tfmini-serve, on the public headers alone.
find_package(CLI11 REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(SERVE QUIET IMPORTED_TARGET grpc++ absl_strings libmicrohttpd RapidJSON re2)
find_program(GRPC_PLUGIN grpc_cpp_plugin)
if(NOT SERVE_FOUND OR NOT GRPC_PLUGIN)
  message(STATUS "tfmini-serve needs the packages of scripts/packages-serve.txt; building without it")
  return()
endif()

set(generated serving.pb.cc serving.grpc.pb.cc)
add_custom_command(
  OUTPUT ${generated} serving.pb.h serving.grpc.pb.h
  COMMAND protobuf::protoc --cpp_out=. --grpc_out=. --plugin=protoc-gen-grpc=${GRPC_PLUGIN}
          -I${CMAKE_CURRENT_SOURCE_DIR} -I${Protobuf_INCLUDE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/serving.proto
  DEPENDS serving.proto)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
add_library(tfmini_serving STATIC ${sources} ${generated})
target_include_directories(tfmini_serving PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_include_directories(tfmini_serving SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(tfmini_serving PUBLIC tfmini_cli_text fmt::fmt protobuf::libprotobuf PkgConfig::SERVE
                                     PRIVATE CLI11::CLI11 Threads::Threads ZLIB::ZLIB)
# These are nearly all library templates, and not where the time goes.
set_source_files_properties(options.cc serving.grpc.pb.cc PROPERTIES COMPILE_OPTIONS -O1)
if(TFMINI_SANITIZER STREQUAL "address")  # RapidJSON 1.1 adds to a null pointer to see that its empty stack must grow.
  set_source_files_properties(json_document.cc json_responses.cc PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
endif()

add_executable(tfmini-serve main.cc)
target_link_libraries(tfmini-serve PRIVATE tfmini_serving tfmini)
target_link_options(tfmini-serve PRIVATE LINKER:--as-needed)
