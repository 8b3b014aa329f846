# CPack makes a tarball and a .deb of tfmini, and the same of the GPU module. Each extension is in the first tarball,
# and has its own .deb.
set(CPACK_GENERATOR TGZ DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR tfmini)
set(CPACK_PACKAGE_CONTACT "The tfmini project")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION "A C++ library and a command for frozen graphs, SavedModels and checkpoints.")
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/ByGenerator.cmake)

set(CPACK_COMPONENTS_ALL main bundled ${TFMINI_EXTENSIONS})
if(TARGET tfmini_gpu)
  list(APPEND CPACK_COMPONENTS_ALL gpu)
endif()

# Both tarballs unpack into the same folder.
set(platform linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_FILE_NAME tfmini-${PROJECT_VERSION}-${platform})
set(CPACK_ARCHIVE_COMPONENT_INSTALL ON)
set(CPACK_ARCHIVE_CPU_FILE_NAME ${CPACK_PACKAGE_FILE_NAME})
set(CPACK_ARCHIVE_GPU_FILE_NAME tfmini-gpu-${PROJECT_VERSION}-${platform})

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME tfmini)
set(CPACK_DEBIAN_MAIN_PACKAGE_SHLIBDEPS ON)
# CUDA's libraries come in too many kinds of package to name one.
set(CPACK_DEBIAN_GPU_PACKAGE_NAME tfmini-gpu)
set(CPACK_DEBIAN_GPU_PACKAGE_DEPENDS "tfmini (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_GPU_DESCRIPTION "The GPU module. It needs an NVIDIA driver, cuBLAS, cuFFT and cuDNN 9.")
set(CPACK_DEBIAN_MAIN_PACKAGE_RECOMMENDS "tfmini-text, tfmini-trees")
set(CPACK_DEBIAN_TEXT_DESCRIPTION "The extension for the ops of tensorflow_text.")
set(CPACK_DEBIAN_TREES_DESCRIPTION "The extension for decision forests and boosted trees.")
foreach(extension TEXT TREES)
  set(CPACK_DEBIAN_${extension}_PACKAGE_DEPENDS "tfmini (= ${PROJECT_VERSION})")
  set(CPACK_DEBIAN_${extension}_PACKAGE_SHLIBDEPS ON)
endforeach()

include(CPack)
