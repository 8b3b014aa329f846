#!/usr/bin/env bash
# Usage: scripts/test-gpu.sh [--no-build] [GTEST_OPTION...]
# Builds and runs the GPU tests on a machine with a card, and then some of them under compute-sanitizer, if it is there.
# CUDAARCHS=80-virtual runs the code for an older architecture on this card.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

fail() {
  echo "$1" >&2
  exit 1
}

if [[ ${1:-} == --no-build ]]; then
  shift
else
  architectures=${CUDAARCHS:-$(gpu_architectures)}
  [[ -n $architectures ]] || fail "These tests need a GPU, but nvidia-smi lists none."
  install_packages scripts/packages.txt scripts/packages-test.txt
  configure -DTFMINI_BUILD_TESTS=ON -DTFMINI_WITH_CUDA=ON "-DCMAKE_CUDA_ARCHITECTURES:STRING=$architectures"
  has_gpu_module || fail "The GPU module needs nvcc of CUDA 12 or 13, and cuDNN 9."
  build gpu_test plugins_test
fi

# Without a usable card the tests would be skipped, and pass.
devices=$(build/tfmini-run --devices)
echo "$devices"
grep -qE '^ *gpu:0 ' <<<"$devices" || fail "These tests need a GPU that tfmini can use."

failed=()
build/gpu_test "$@" || failed+=(tests)
build/plugins_test "$@" || failed+=(plug-ins)

if sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin command -v compute-sanitizer); then
  # Left out: what is slow there, and what makes CUDA calls fail on purpose.
  "$sanitizer" --error-exitcode 1 build/gpu_test --gtest_brief=1 \
    '--gtest_filter=GpuKernels.*:GpuNarrow.*:GpuPlacement.*:GpuApi.*-*/large:*OutOfMemory*' "$@" || failed+=(compute-sanitizer)
else
  echo "compute-sanitizer was not found, so memory accesses were not checked."
fi

((${#failed[@]} == 0)) || fail "Failed: ${failed[*]}"
