#!/usr/bin/env bash
# Installs the missing packages, builds build/tfmini-run and runs the example detector.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt
# A folder that is already configured keeps its tests.
if [[ -e build/compile_commands.json ]]; then configure; else configure -DTFMINI_BUILD_TESTS=OFF; fi
build tfmini-run tfmini-detect

echo
build/tfmini-detect examples/detect/shapes.pb examples/detect/picture.png build/detected.png
cat <<'END'

The picture with its boxes is build/detected.png. For a model of your own:
  build/tfmini-run MODEL --inspect
  build/tfmini-run --help
END
