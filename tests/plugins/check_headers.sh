#!/usr/bin/env bash
# Usage: check_headers.sh COMPILER...
# Compiles the plug-in headers alone, with warnings as errors, under each of these that is installed.
set -euo pipefail
include=$(dirname "${BASH_SOURCE[0]}")/../../include
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
warnings=(-Wall -Wextra -Wshadow -Wconversion -Wcast-qual -Wundef -Werror)

# check COMPILER HEADER STANDARD
check() {
  local source=$folder/unit.cc
  local flags=(-std="$3" -pedantic-errors "${warnings[@]}" -fsyntax-only)
  [[ $3 == c99 ]] && source=$folder/unit.c
  if [[ $1 == *nvcc ]]; then
    flags=(-Werror all-warnings -Xcompiler "-Wall,-Wextra,-Werror" -c -o "$folder/unit.o")
    if [[ $3 == c99 ]]; then flags+=(-Xcompiler "-std=c99,-pedantic-errors"); else flags+=(-x cu -std="$3"); fi
  fi
  printf '#include "tfmini/%s"\nTFMINI_PLUGIN(api, context) { api->fail(context, "no"); }\n' "$2" >"$source"
  "$1" "${flags[@]}" -I "$include" "$source"
  echo "ok: $2 as $3 under $(basename "$1")"
}

checked=0
for compiler in "$@"; do
  if ! command -v "$compiler" >/dev/null; then
    echo "not installed: $compiler"
    continue
  fi
  for standard in c99 c++11 c++14 c++17 c++20; do check "$compiler" plugin.h "$standard"; done
  check "$compiler" custom_op.h c++11 # The examples use it as C++20.
  checked=$((checked + 1))
done
((checked > 0))
