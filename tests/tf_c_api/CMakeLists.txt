# It passes on TensorFlow's own library too, which LD_LIBRARY_PATH can name.
add_executable(tf_c_api_test graphs.c main.c sessions.c values.c)
target_link_libraries(tf_c_api_test PRIVATE tfmini::tensorflow Threads::Threads)
target_link_options(tf_c_api_test PRIVATE LINKER:--enable-new-dtags)
add_test(NAME tf_c_api COMMAND tf_c_api_test)
