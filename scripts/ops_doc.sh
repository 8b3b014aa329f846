#!/usr/bin/env bash
# Writes docs/ops.md from the build that scripts/test.sh made. With --check, fails if that file is stale.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

if [[ ! -e build/libtfmini_gpu.so ]]; then
  echo "docs/ops.md lists the GPU kernels too, so it needs a build with CUDA; skipped." >&2
  exit 0
fi
page() {
  cat tools/ops_doc/introduction.md
  printf '\n## Deliberate differences from TensorFlow\n\n'
  "$(python_tools)/python" -m tools.differential differences
  printf '\n## The ops\n\n'
  build/tfmini-ops-table build/libtfmini_gpu.so
}
page >build/ops.md
if [[ ${1-} != --check ]]; then
  cp build/ops.md docs/ops.md
elif ! diff docs/ops.md build/ops.md; then
  echo "docs/ops.md is stale; run scripts/ops_doc.sh." >&2
  exit 1
fi
