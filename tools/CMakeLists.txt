add_executable(tfmini-ops-table ops_doc/ops_table.cc)
target_link_libraries(tfmini-ops-table PRIVATE tfmini_runtime)
