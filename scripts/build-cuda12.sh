#!/usr/bin/env bash
# Usage: scripts/build-cuda12.sh [RELEASE...]
# Builds the GPU module with conda-forge's CUDA 12.0 and 12.9, or with these releases, each in build-cuda-RELEASE/.
# It needs micromamba and no card. CUDAARCHS, such as 90-real, narrows the architectures.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

(($# > 0)) || set -- 12.0 12.9
install_packages scripts/packages.txt
for release in "$@"; do
  toolkit=${XDG_CACHE_HOME:-$HOME/.cache}/tfmini/cuda-$release
  [[ -x $toolkit/bin/nvcc ]] ||
    micromamba create --quiet --yes --prefix "$toolkit" --override-channels --channel conda-forge \
      "cuda-version=$release" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static libcublas-dev libcufft-dev cudnn=9
  cmake -S . -B "build-cuda-$release" -G Ninja --log-level=WARNING -DTFMINI_BUILD_TESTS=OFF \
    "-DCMAKE_CUDA_COMPILER=$toolkit/bin/nvcc" "-DCUDNN_ROOT=$toolkit"
  build_in "build-cuda-$release" tfmini_gpu
done
