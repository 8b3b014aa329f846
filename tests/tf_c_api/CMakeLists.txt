# It passes on TensorFlow's own library too, which LD_LIBRARY_PATH can name.
add_executable(tf_c_api_test graphs.c main.c sessions.c values.c)
target_link_libraries(tf_c_api_test PRIVATE tfmini::tensorflow Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(tf_c_api_test PRIVATE LINKER:--enable-new-dtags)
if(TFMINI_SANITIZER)  # The library needs the C++ part of the sanitizer's runtime.
  set_target_properties(tf_c_api_test PROPERTIES LINKER_LANGUAGE CXX)
endif()
add_test(NAME tf_c_api COMMAND tf_c_api_test)
