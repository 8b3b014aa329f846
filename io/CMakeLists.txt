tfmini_layer(io tfmini_core)
target_link_libraries(tfmini_io PRIVATE PkgConfig::UTF8PROC)

if(TFMINI_WITH_CODECS)
  pkg_check_modules(CODECS IMPORTED_TARGET libexif libjpeg libpng)
  find_package(GIF 5)
endif()

# Either the sources in codecs/ or their stand-in is compiled.
if(TFMINI_WITH_CODECS AND CODECS_FOUND AND GIF_FOUND)
  target_link_libraries(tfmini_io PRIVATE PkgConfig::CODECS GIF::GIF)
  target_compile_definitions(tfmini_io INTERFACE TFMINI_HAS_CODECS)
  set(left_out no_codecs.cc)
else()
  message(STATUS "Building without the picture codecs")
  file(GLOB left_out codecs/*.cc)
endif()
set_source_files_properties(${left_out} PROPERTIES HEADER_FILE_ONLY ON)
