tfmini_layer(core fmt::fmt)
target_link_libraries(tfmini_core PRIVATE Eigen3::Eigen OpenMP::OpenMP_CXX ZLIB::ZLIB)
