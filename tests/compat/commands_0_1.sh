#!/usr/bin/env bash
# Command lines of release 0.1, with what a script may rely on. Usage: commands_0_1.sh BUILD_FOLDER
set -euo pipefail
build=$(realpath "$1")
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
models=$root/tests/data/models picture=$root/examples/detect/picture.png
cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
trap 'echo "Line $LINENO failed." >&2' ERR

run() { "$build/tfmini-run" "$@"; }

# expect STATUS CONDITION ARGUMENT... runs with --json, and checks a Python condition on the object's keys.
expect() {
  local status=0
  run "${@:3}" --json >report.json 2>errors.txt || status=$?
  if ((status != $1)) || ! python3 -c "import json, sys; sys.exit(not eval('($2)', json.load(open('report.json'))))"; then
    echo "Line ${BASH_LINENO[0]}: status $status, $(cat report.json errors.txt)" >&2
    exit 1
  fi
}
has() { echo "{\"${2// /\", \"}\"} <= set($1)"; }

x='x=[[1,10,100]]'
affine='outputs[0]["values"] == [531.5, 641.5]'
frozen=$models/frozen.pb

[[ $(run --version) == "tfmini-run "[0-9]* && $(run --help) == *MODEL* && $(run -h) == *MODEL* ]]
[[ $(run "$frozen" --input "$x") == *531.5*641.5* ]]
expect 0 "$(has devices 'gpus problem driver cuda cudnn cublas')" --devices

# Models.
for model in frozen.pb frozen.pbtxt frozen.pb.gz v2/model.ckpt-7.meta; do
  expect 0 "$affine" "$models/$model" --input "$x" --output y:0
done
expect 0 "$affine" "$models/saved_v1" --tags serve --signature serving_default --input 'features=[[1,10,100]]'
expect 0 'outputs[0]["values"] == [1063, 1283]' "$models/v2/model.ckpt-7.meta" \
  --checkpoint "$models/doubled/model.ckpt" --input "$x" --output y
expect 0 "$affine" "$frozen" --input "$x" --op-list "$models/ops.pb" --op-list "$models/ops.pbtxt" --strict
expect 0 'outputs[0]["values"] == [2, 3]' "$root/examples/add_one/graph.pbtxt" --input 'x=[1,2]' \
  --plugin "$build/libadd_one.so"
expect 0 'outputs[0]["values"] == [2, -1]' "$models/table/frozen.pb" --input 'words=["cherry","kiwi"]' --output ids \
  --init init_all_tables --allow-read "$models/table"

# Inputs and outputs.
expect 0 "saved == \"x.npz\" and $(has 'outputs[0]' 'name dtype shape min max mean nans values')" \
  "$frozen" --input "$x" --output x --save x.npz
python3 -m zipfile -e x.npz arrays
expect 0 "$affine" "$frozen" --input x.npz
expect 0 "$affine" "$frozen" --input x=arrays/x.npy
expect 0 'outputs[0]["shape"] == [1, 2]' "$frozen" --input x=random
expect 0 'outputs[0]["shape"] == [5, 2]' "$frozen" --input x=random:5x3

# Pictures.
cat >pixel.pbtxt <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {
  dim { size: 1 } dim { size: 1 } dim { size: 1 } dim { size: 3 } } } } }
node { name: "y" op: "Identity" input: "x" }
END
expect 0 'pictures == ["pixel.png"]' pixel.pbtxt --input 'x=[[[[1,2,3]]]]' --save-png y=pixel.png --png-range 0,5
expect 0 'outputs[0]["values"] == [51, 102, 153]' pixel.pbtxt --input x=pixel.png
expect 0 'outputs[0]["values"] == [75, 50, 25]' pixel.pbtxt --input x=pixel.png --mean 1,2,3 --scale 0.5 --bgr
expect 0 'pictures == ["small.png"]' pixel.pbtxt --input "x=$picture" --resize --save small.png

# Folders.
expect 0 'files == [{"input": "arrays/x.npy", "status": "done", "saved": ["results/x.npy.npz"]}]' \
  "$frozen" --input x=arrays --save results
echo text >arrays/z.npy
expect 1 '[file["status"] for file in files] == ["skipped", "failed"] and files[1]["error"]["message"]' \
  "$frozen" --input x=arrays --save results --skip-done
mkdir archives && cp x.npz archives
expect 0 'files[0]["saved"] == ["results/x.npz"]' "$frozen" --input archives --save results

# Running.
for precision in fp32 tf32 fp16; do
  expect 0 "$affine" "$frozen" --input "$x" --device cpu --threads 1 --precision $precision --deterministic
done
expect 0 "$affine" "$frozen" --input "$x" --device auto --disable all --timeout 600
expect 0 "$affine" "$frozen" --input "$x" \
  --disable variables,simplify,fold,share,fuse,recurrent,patterns,chains,blocks,arena,tuned,mkl,capture
expect 0 "$affine" "$frozen" --input "$x" --limit file_bytes=1M --limit unpacked_bytes=1G --limit nodes=1K \
  --limit nesting=50 --limit call_depth=5 --limit tensor_bytes=1M --limit memory_bytes=1T

# Looking into a model.
expect 0 "format == \"GraphDef\" and $(has 'inputs[0]' 'name tensor dtype shape has_default') and $(has 'vars()' \
  'producer nodes functions op_counts oldest_release newest_release release_evidence likely_outputs signatures') and $(
  has 'vars()' 'missing_ops merges adaptations warnings'
)" "$frozen" --inspect
expect 0 "$(has 'missing_ops[0]' 'op text first_node nodes')" "$root/examples/add_one/graph.pbtxt" --inspect
expect 0 "$(has 'signatures[0]' 'key inputs outputs')" "$models/saved_v1" --inspect
expect 0 "$(has 'steps[0]' 'op nodes backend kernel declined loop_depth reads feeds fetches') and dot" \
  "$frozen" --input "$x" --explain --dot
[[ $(run "$frozen" --input "$x" --explain --dot) == digraph* ]]
expect 0 "$(has benchmark 'runs load_ms first_run_ms median_ms min_ms peak_rss_mb')" "$frozen" --input "$x" --benchmark 2
expect 0 "trace == \"trace.json\" and $(has 'profile[0]' 'op backend calls total_ms device_ms')" \
  "$frozen" --input "$x" --profile trace.json
grep -q traceEvents trace.json
expect 0 'frozen == "own.pb"' "$models/v2/model.ckpt-7.meta" --input x --output y --freeze own.pb
expect 0 "$affine" own.pb --input "$x"

# Failures.
expect 0 'messages[0]["kind"] == "warning" and messages[0]["text"]' "$frozen" --explain
expect 1 'error["code"] == "not_found" and "absent" in error["message"]' "$frozen" --input "$x" --output absent
expect 1 'error["code"] == "invalid_argument"' "$frozen" --input 'x=[[1]]'
expect 1 'error["code"] == "invalid_model"' "$picture"
expect 1 'error["code"] == "unsupported"' "$root/examples/add_one/graph.pbtxt" --input 'x=[1]' --output y
expect 1 'error["code"] == "resource_exhausted"' "$frozen" --limit nodes=1 --inspect
expect 1 'error["code"]' "$frozen" --input "$x" --device gpu:99
expect 2 'error["code"] == "usage"' "$frozen" --threads many
