tfmini_layer(core fmt::fmt)
target_link_libraries(tfmini_core PRIVATE Eigen3::Eigen Threads::Threads ZLIB::ZLIB)
pkg_check_modules(LIBARCHIVE REQUIRED IMPORTED_TARGET libarchive)
target_link_libraries(tfmini_core PRIVATE PkgConfig::LIBARCHIVE)
