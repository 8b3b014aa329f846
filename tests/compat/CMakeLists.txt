# What users of each release may have written. These files never change; a release that adds something adds a file.
add_executable(compat_api_0_1 api_0_1.cc custom_op_0_1.cc)
set_target_properties(compat_api_0_1 PROPERTIES CXX_STANDARD 17)
target_link_libraries(compat_api_0_1 PRIVATE tfmini::tfmini GTest::gmock_main)
add_dependencies(compat_api_0_1 add_one)
add_test(NAME compat_api_0_1 COMMAND compat_api_0_1 --gtest_brief=1)

foreach(program files_0_2 streams_0_2 dump_0_2 precision_0_2 exports_0_2 custom_op_0_2 snapshots_0_2)
  add_executable(compat_${program} ${program}.cc)
  set_target_properties(compat_${program} PROPERTIES CXX_STANDARD 17)
  target_link_libraries(compat_${program} PRIVATE tfmini::tfmini GTest::gmock_main)
  add_test(NAME compat_${program} COMMAND compat_${program} --gtest_brief=1)
endforeach()
add_test(NAME compat_commands_0_2 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/commands_0_2.sh ${PROJECT_BINARY_DIR})

get_target_property(io_definitions tfmini_io INTERFACE_COMPILE_DEFINITIONS)
if(TFMINI_HAS_CODECS IN_LIST io_definitions)
  target_compile_definitions(compat_api_0_1 PRIVATE TFMINI_HAS_CODECS)
  target_compile_definitions(compat_files_0_2 PRIVATE TFMINI_HAS_CODECS)
  add_test(NAME compat_commands_0_1 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/commands_0_1.sh ${PROJECT_BINARY_DIR})
endif()
add_test(NAME compat_is_complete COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/is_complete.py
                                         $<TARGET_FILE:tfmini-run>)
