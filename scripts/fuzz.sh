#!/usr/bin/env bash
# Usage: scripts/fuzz.sh TARGET SECONDS [LIBFUZZER_ARGUMENT...]
# Fuzzes one target of docs/testing.md. The corpus and the findings stay in build-asan/fuzz/TARGET.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

target=${1:?name a target} seconds=${2:?give the seconds}
configure_sanitized asan
build_in build-asan tfmini-fuzz

fuzzer=(build-asan/tfmini-fuzz "--target=$target")
folder=build-asan/fuzz/$target
mkdir -p "$folder/corpus"
"${fuzzer[@]}" "--write-seeds=$folder/corpus"
# With so many counters, the entropic schedule takes most of the time.
UBSAN_OPTIONS=print_stacktrace=1 exec "${fuzzer[@]}" "$folder/corpus" "-artifact_prefix=$folder/" \
  "-max_total_time=$seconds" -entropic=0 -max_len=40000 -timeout=10 -malloc_limit_mb=256 -print_final_stats=1 "${@:3}"
