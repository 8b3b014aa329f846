#!/usr/bin/env bash
# Usage: scripts/sanitize.sh asan|tsan [CTEST_ARGUMENT...]
# Installs the missing packages, builds that preset in build-PRESET and runs the tests.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

preset=${1:?name a preset: asan or tsan}
configure_sanitized "$preset"
build_in "build-$preset" all
ctest --preset "$preset" "${@:2}"
