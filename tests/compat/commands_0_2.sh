#!/usr/bin/env bash
# Command lines of release 0.2, with what a script may rely on. Usage: commands_0_2.sh BUILD_FOLDER
set -euo pipefail
frozen=$(dirname "${BASH_SOURCE[0]}")/../data/models/frozen.pb

[[ $("$1/tfmini-run" "$frozen" --dump lower) == *MatMul* ]]
"$1/tfmini-run" "$frozen" --dump lower --json | python3 -c 'import json, sys; assert "MatMul" in json.load(sys.stdin)["dump"]'
[[ $("$1/tfmini-run" "$frozen" --precision bf16 --disable halves --dump lower) == *MatMul* ]]

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/in"
printf 'low\nhigh\n' >"$scratch/labels.txt"
"$1/tfmini-run" "$frozen" --input '[[1,10,100]]' --output y --save "$scratch/y.npz"
"$1/tfmini-run" "$frozen" --input '[[1,10,101]]' --compare "$scratch/y.npz" --tolerance 0.01 --json |
  python3 -c 'import json, sys; assert json.load(sys.stdin)["comparison"][0]["agrees"]'
[[ $("$1/tfmini-run" "$frozen" --input '[[1,10,100]]' --top 1 --labels "$scratch/labels.txt") == *high* ]]
[[ $("$1/tfmini-run" "$frozen" --tensors) == *y:0* ]]
"$1/tfmini-run" "$frozen" --input '[[1,10,100]]' --output x --save "$scratch/in/a.npy"
"$1/tfmini-run" "$frozen" --input "$scratch/in" --keep-state --save "$scratch/out"
[[ -f $scratch/out/a.npy.npz ]]
