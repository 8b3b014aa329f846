#!/usr/bin/env bash
# Usage: check_exports.sh NM LIBRARY
# Checks that the library exports the classes and functions that the public headers mark with TFMINI_API, and no more.
set -euo pipefail
export LC_ALL=C
include=$(dirname "${BASH_SOURCE[0]}")/../../include/tfmini

declared=$(sed -nE 's/^class TFMINI_API (\w+).*/\1/p; s/^TFMINI_API [^(]*\b(\w+)\(.*/\1/p' "$include"/*.h | sort -u)
# gold also lists hidden thread-local variables in the dynamic table, as local symbols.
# A function or a class's own member becomes that name. Anything else, such as a nested class's member, stays whole.
exported=$("$1" --dynamic --defined-only --extern-only --demangle "$2" | cut -d ' ' -f 3- | sed -E '
  s/\[abi:cxx11\]//g
  s/^(typeinfo|typeinfo name|vtable) for tfmini::Error$/Error/
  s/^tfmini::(\w+)(::(~?\w+|operator[^(]+))?\(.*/\1/' | sort -u)
diff <(echo "$declared") <(echo "$exported")
