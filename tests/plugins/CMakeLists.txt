# Plug-ins for plugins_test.
tfmini_add_plugin(abi1 abi1/plugin.c)
target_include_directories(abi1 BEFORE PRIVATE abi1)
tfmini_add_plugin(no_plugin refused.c)
tfmini_add_plugin(newer_abi refused.c)
target_compile_definitions(newer_abi PRIVATE NEWER_ABI)
tfmini_add_plugin(old_string_abi ${PROJECT_SOURCE_DIR}/examples/bilinear_sample/bilinear_sample.cc)
target_compile_definitions(old_string_abi PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_dependencies(plugins_test abi1 no_plugin newer_abi old_string_abi add_one bilinear_sample tfmini-run)

add_test(NAME plugin_headers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_headers.sh gcc clang ${CMAKE_CUDA_COMPILER})
if(TARGET tfmini_gpu)
  add_dependencies(plugins_test tfmini_gpu)
endif()
