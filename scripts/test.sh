#!/usr/bin/env bash
# Installs the missing packages, builds everything and runs the tests. Arguments go to ctest, such as -R io.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-serve.txt scripts/packages-test.txt
# Without a card, one architecture shows that the GPU module builds.
architectures=$(gpu_architectures)
configure -DTFMINI_BUILD_TESTS=ON -DTFMINI_WITH_CUDA=ON "-DCMAKE_CUDA_ARCHITECTURES:STRING=${architectures:-90-real}" \
  --no-warn-unused-cli
build all
ctest --test-dir build --output-on-failure --no-tests=error --timeout 900 --parallel "$(nproc)" "$@"
