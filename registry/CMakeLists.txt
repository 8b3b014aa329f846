tfmini_layer(registry tfmini_ir)

# The OpDef table becomes a string literal, which op_table.cc includes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS opdefs/op_table.txt)
file(READ opdefs/op_table.txt op_table)
file(CONFIGURE OUTPUT op_table.inc CONTENT "R\"table(@op_table@)table\"\n" @ONLY)
target_include_directories(tfmini_registry PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
