# The components: `main`; `gpu`, the module; one for each extension; `serve`; and `bundled` and `serve_bundled`, the
# other projects' libraries, which only the tarballs have.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(Licenses.cmake)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME main)

set(programs tfmini)
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tfmini PROPERTIES INSTALL_RPATH "$ORIGIN/tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
if(TARGET tfmini_installed_run)
  list(APPEND programs tfmini_installed_run)
  set_target_properties(tfmini_installed_run PROPERTIES
    INSTALL_RPATH "$ORIGIN/${lib_from_bin};$ORIGIN/${lib_from_bin}/tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS ${programs} EXPORT tfmini INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES $<TARGET_FILE:tfmini_static> TYPE LIB)
# A second name for pkg-config: -ltfmini finds the shared library, and CMake does not resolve -l:libtfmini.a.
file(CREATE_LINK libtfmini.a ${CMAKE_CURRENT_BINARY_DIR}/libtfmini-static.a SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/libtfmini-static.a TYPE LIB)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/tfmini TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/SECURITY.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
        TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples TYPE DOC
        PATTERN __pycache__ EXCLUDE REGEX "/examples/(CMakeLists.txt|embed/build.*)$" EXCLUDE)
tfmini_install_header_licenses(main ${CMAKE_INSTALL_DOCDIR}/licenses)

if(TARGET tfmini_gpu)
  set_target_properties(tfmini_gpu PROPERTIES INSTALL_RPATH "$ORIGIN/tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tfmini_gpu LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT gpu)
  tfmini_install_cuda_license(gpu ${CMAKE_INSTALL_DOCDIR}-gpu/licenses)
endif()

foreach(extension ${TFMINI_EXTENSIONS})
  set_target_properties(tfmini_${extension} PROPERTIES INSTALL_RPATH "$ORIGIN/tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tfmini_${extension} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT ${extension})
  list(APPEND programs tfmini_${extension})
endforeach()

if(TARGET tfmini_tensorflow)
  set(folder ${CMAKE_INSTALL_LIBDIR}/tfmini-tensorflow)
  set_target_properties(tfmini_tensorflow tfmini_tensorflow_framework PROPERTIES
    INSTALL_RPATH "$ORIGIN;$ORIGIN/../..;$ORIGIN/../../tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tfmini_tensorflow EXPORT tfmini LIBRARY DESTINATION ${folder}/lib INCLUDES DESTINATION ${folder}/include)
  install(TARGETS tfmini_tensorflow_framework LIBRARY DESTINATION ${folder}/lib)
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/tf_c_api/include DESTINATION ${folder})
  install(FILES tensorflow.pc DESTINATION ${folder}/lib/pkgconfig)
endif()

list(TRANSFORM programs REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE binaries)
install(CODE "
  include([[${CMAKE_CURRENT_SOURCE_DIR}/Bundle.cmake]])
  tfmini_find_needed([[${binaries}]] needed)
  tfmini_bundle([[${CMAKE_INSTALL_LIBDIR}/tfmini]] \${needed})
  tfmini_copy_licenses([[${CMAKE_INSTALL_DOCDIR}/licenses]] \${needed})"
  COMPONENT bundled EXCLUDE_FROM_ALL)

if(TARGET tfmini-serve)
  set_target_properties(tfmini-serve PROPERTIES
    INSTALL_RPATH "$ORIGIN/${lib_from_bin};$ORIGIN/${lib_from_bin}/tfmini" INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tfmini-serve RUNTIME COMPONENT serve)
  tfmini_install_header_licenses(serve ${CMAKE_INSTALL_DOCDIR}-serve/licenses CLI/CLI.hpp rapidjson/document.h)
  install(CODE "
    include([[${CMAKE_CURRENT_SOURCE_DIR}/Bundle.cmake]])
    tfmini_find_needed([[$<TARGET_FILE:tfmini-serve>]] needed)
    tfmini_find_needed([[${binaries}]] bundled)
    list(REMOVE_ITEM needed \${bundled})
    tfmini_bundle([[${CMAKE_INSTALL_LIBDIR}/tfmini]] \${needed})
    tfmini_copy_licenses([[${CMAKE_INSTALL_DOCDIR}-serve/licenses]] \${needed})"
    COMPONENT serve_bundled EXCLUDE_FROM_ALL)
endif()

# What the static library needs: the modules of pkg-config, and the libraries that have none.
set(static_modules fmt libarchive libhwy libutf8proc protobuf re2 snappy zlib)
set(static_libraries farmhash pthread ${CMAKE_DL_LIBS})
get_target_property(io_definitions tfmini_io INTERFACE_COMPILE_DEFINITIONS)
if(TFMINI_HAS_CODECS IN_LIST io_definitions)
  list(APPEND static_modules libexif libjpeg libpng)
  list(PREPEND static_libraries gif)
endif()
if(TARGET tfmini_mkl)
  list(PREPEND static_libraries dnnl ${OpenMP_CXX_LIB_NAMES})
endif()
list(JOIN static_modules " " static_requires)
list(JOIN static_libraries " -l" static_flags)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tfmini)
configure_package_config_file(tfmini-config.cmake.in tfmini-config.cmake
                              INSTALL_DESTINATION ${config_folder} PATH_VARS CMAKE_INSTALL_LIBDIR)
write_basic_package_version_file(tfmini-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT tfmini NAMESPACE tfmini:: FILE tfmini-targets.cmake DESTINATION ${config_folder})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tfmini-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tfmini-config-version.cmake
              ${PROJECT_SOURCE_DIR}/cmake/Plugin.cmake DESTINATION ${config_folder})

file(RELATIVE_PATH include_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name tfmini tfmini-static)
  configure_file(${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  include(Packages.cmake)
endif()
