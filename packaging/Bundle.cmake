# Functions that run while installing: they copy other projects' shared libraries, and their licences.
cmake_policy(VERSION 3.22)

# The shared libraries that the binaries load, but for tfmini's own and the C and C++ runtimes, which every system has.
function(tfmini_find_needed binaries result)
  file(GET_RUNTIME_DEPENDENCIES LIBRARIES ${binaries} RESOLVED_DEPENDENCIES_VAR found
       PRE_EXCLUDE_REGEXES "^ld-linux" "^libtfmini" "^lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s)\\.so")
  set(${result} ${found} PARENT_SCOPE)
endfunction()

function(tfmini_install_as source folder name)
  cmake_path(ABSOLUTE_PATH folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE destination)
  file(REAL_PATH ${source} source)
  file(INSTALL ${source} DESTINATION ${destination} RENAME ${name} TYPE FILE MESSAGE_NEVER)
  set(installed $ENV{DESTDIR}${destination}/${name} PARENT_SCOPE)
endfunction()

# Copies the libraries into `folder`, where they find one another.
function(tfmini_bundle folder)
  find_program(patchelf patchelf REQUIRED)
  foreach(library ${ARGN})
    cmake_path(GET library FILENAME name)
    tfmini_install_as(${library} ${folder} ${name})
    execute_process(COMMAND ${patchelf} --set-rpath $ORIGIN ${installed} COMMAND_ERROR_IS_FATAL ANY)
  endforeach()
endfunction()

# Copies into `folder` the copyright file of the Debian package that owns each file, and the licences that it refers to.
function(tfmini_copy_licenses folder)
  foreach(file ${ARGN})
    # A package may list the file under /lib or under /usr/lib.
    file(REAL_PATH ${file} file)
    string(REGEX REPLACE "^/usr" "" other_name ${file})
    execute_process(COMMAND dpkg-query --search ${file} ${other_name} OUTPUT_VARIABLE owner ERROR_QUIET)
    string(REGEX MATCH "^[a-z0-9+.-]+" package "${owner}")
    set(copyright /usr/share/doc/${package}/copyright)
    if(NOT package OR NOT EXISTS ${copyright})
      message(WARNING "The licence of ${file} was not found; add it to ${folder} before you pass the package on")
      continue()
    endif()
    tfmini_install_as(${copyright} ${folder} ${package}.txt)
    file(READ ${copyright} text)
    string(REGEX MATCHALL "/usr/share/common-licenses/[A-Za-z0-9.-]*[A-Za-z0-9]" cited "${text}")
    foreach(license ${cited})
      cmake_path(GET license FILENAME name)
      if(EXISTS ${license})
        tfmini_install_as(${license} ${folder}/common-licenses ${name})
      endif()
    endforeach()
  endforeach()
endfunction()
