add_executable(tfmini-detect detect/main.cc)
target_link_libraries(tfmini-detect PRIVATE tfmini_runtime tfmini_io)
