#!/usr/bin/env bash
# Installs the missing packages, builds everything and runs the tests. Arguments go to ctest, such as -R io.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-test.txt
configure -DTFMINI_BUILD_TESTS=ON
build all
ctest --test-dir build --output-on-failure --no-tests=error --parallel "$(nproc)" "$@"
