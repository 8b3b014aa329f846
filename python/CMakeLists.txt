find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NB_DOMAIN tfmini ${sources})
target_include_directories(_native PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(_native PRIVATE tfmini)

# The wheel has the library, the command, the extensions and the GPU module inside the package.
include(${PROJECT_SOURCE_DIR}/packaging/Licenses.cmake)
if(NOT SKBUILD_METADATA_DIR)
  set(SKBUILD_METADATA_DIR tfmini)
endif()
set(licenses ${SKBUILD_METADATA_DIR}/licenses)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(tfmini_installed_run PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
set_target_properties(tfmini tfmini_installed_run PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native LIBRARY DESTINATION tfmini COMPONENT python)
install(TARGETS tfmini LIBRARY DESTINATION tfmini/lib COMPONENT python)
install(TARGETS tfmini_installed_run RUNTIME DESTINATION tfmini/bin COMPONENT python)
add_dependencies(_native tfmini_installed_run)
set(binaries $<TARGET_FILE:tfmini> $<TARGET_FILE:tfmini_installed_run>)
foreach(extension ${TFMINI_EXTENSIONS})
  install(TARGETS tfmini_${extension} LIBRARY DESTINATION tfmini/lib COMPONENT python)
  add_dependencies(_native tfmini_${extension})
  list(APPEND binaries $<TARGET_FILE:tfmini_${extension}>)
endforeach()

if(TARGET tfmini_gpu)
  # NVIDIA's wheels lie beside this one.
  set_target_properties(tfmini_gpu PROPERTIES
    INSTALL_RPATH "$ORIGIN/../../nvidia/cudnn/lib;$ORIGIN/../../nvidia/cu13/lib;$ORIGIN/../../nvidia/cublas/lib;$ORIGIN/../../nvidia/cufft/lib"
    INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS tfmini_gpu LIBRARY DESTINATION tfmini/lib COMPONENT python)
  tfmini_install_cuda_license(python ${licenses})
  add_dependencies(_native tfmini_gpu)
endif()

tfmini_install_header_licenses(python ${licenses})
file(GLOB nanobind_license ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} DESTINATION ${licenses} RENAME nanobind.txt COMPONENT python)
# auditwheel bundles these libraries, but not their licences.
install(CODE "
  include([[${PROJECT_SOURCE_DIR}/packaging/Bundle.cmake]])
  tfmini_find_needed([[${binaries}]] needed)
  tfmini_copy_licenses([[${licenses}]] \${needed})"
  COMPONENT python)
