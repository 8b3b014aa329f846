#!/usr/bin/env bash
# Command lines of release 0.2, with what a script may rely on. Usage: commands_0_2.sh BUILD_FOLDER
set -euo pipefail
frozen=$(dirname "${BASH_SOURCE[0]}")/../data/models/frozen.pb

[[ $("$1/tfmini-run" "$frozen" --dump lower) == *MatMul* ]]
"$1/tfmini-run" "$frozen" --dump lower --json | python3 -c 'import json, sys; assert "MatMul" in json.load(sys.stdin)["dump"]'
[[ $("$1/tfmini-run" "$frozen" --precision bf16 --disable halves --dump lower) == *MatMul* ]]
