#!/usr/bin/env bash
# Installs the missing packages, builds build/tfmini-run and runs the example detector.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt
architectures=$(gpu_architectures)
options=(--no-warn-unused-cli)
# A folder that is already configured keeps its tests and its GPU module.
[[ -e build/compile_commands.json ]] || options+=(-DTFMINI_BUILD_TESTS=OFF -DTFMINI_WITH_CUDA=OFF)
[[ -z $architectures ]] || options+=(-DTFMINI_WITH_CUDA=ON "-DCMAKE_CUDA_ARCHITECTURES:STRING=$architectures")
configure "${options[@]}"

targets=(tfmini-run tfmini-detect)
if [[ -n $architectures ]]; then
  if has_gpu_module; then
    targets+=(tfmini_gpu)
  else
    echo "There is a GPU, but using it needs CUDA 12 or 13 and cuDNN 9: see docs/gpu.md." >&2
  fi
fi
build "${targets[@]}"

echo
build/tfmini-detect examples/detect/shapes.pb examples/detect/picture.png build/detected.png
cat <<'END'

The picture with its boxes is build/detected.png. For a model of your own:
  build/tfmini-run MODEL --inspect
  build/tfmini-run --help
END
