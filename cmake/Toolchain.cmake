# Language, warnings and the tools that keep builds quick.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# A parent project without a build type would otherwise get kernels that are many times slower.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2)
  add_compile_definitions(NDEBUG)
endif()

# The hot loops are written for SIMD, so -O3 would only add build time.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(host_options -Wall -Wextra -Wno-missing-field-initializers -Wno-psabi -fno-math-errno -ftree-vectorize)
# As on x86-64, where a char is signed and only the SIMD kernels fuse a product with a sum.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  list(APPEND host_options -fsigned-char -ffp-contract=off)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${host_options}>")

# The base directory lets checkouts in different places share one cache.
find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE_PROGRAM})
endif()

find_program(GOLD_PROGRAM ld.gold)
find_program(LLD_PROGRAM ld.lld)
# A cross compiler does not look for these.
if(LLD_PROGRAM AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=lld)
elseif(GOLD_PROGRAM AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=gold)
endif()

if(TFMINI_SANITIZER)
  include(${CMAKE_CURRENT_LIST_DIR}/Sanitizers.cmake)
endif()
