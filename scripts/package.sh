#!/usr/bin/env bash
# Usage: scripts/package.sh [-DNAME=VALUE...]
# Installs the missing packages, and makes the tarballs, the .debs and the wheel in build-package/packages.
# The arguments go to CMake, such as -DTFMINI_WITH_CUDA=OFF.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-serve.txt scripts/packages-package.txt
packages=build-package/packages
# No option of an earlier call may reach these packages.
rm -rf $packages build-package/CMakeCache.txt build-wheel/CMakeCache.txt
cmake -S . -B build-package -G Ninja --log-level=WARNING --no-warn-unused-cli \
  -DTFMINI_BUILD_TESTS=OFF -DTFMINI_BUILD_EXAMPLES=OFF "$@" >/dev/null
build_in build-package all
cpack --config build-package/CPackConfig.cmake

tools=$(python_environment packaging/requirements.txt)
CXX=${CXX:-c++} CMAKE_BUILD_PARALLEL_LEVEL=$(build_jobs) "$tools/pip" wheel --quiet --disable-pip-version-check --no-deps \
  --wheel-dir $packages/unbundled "${@/#-D/--config-settings=cmake.define.}" .
PATH=$tools:$PATH auditwheel repair --wheel-dir $packages --strip \
  --exclude 'libcu*' --exclude 'libnv*' --exclude 'libtfmini*' $packages/unbundled/*.whl 2>build-package/auditwheel.log ||
  { cat build-package/auditwheel.log >&2 && exit 1; }
rm -r $packages/unbundled $packages/_CPack_Packages
ls -l $packages
