#!/usr/bin/env bash
# Usage: scripts/test-packages.sh [ROUTE...]
# Runs the example detector outside the checkout, by each way to get tfmini. It installs nothing of tfmini's on the
# system. The default routes use what scripts/package.sh has made: tarball, deb, cmake, wheel, python and manual.
# Two more build the committed main from a git URL: fetch and pip.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-test.txt scripts/packages-package.txt
root=$PWD packages=$PWD/build-package/packages
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r examples "$work"
model=$work/examples/detect/shapes.pb picture=$work/examples/detect/picture.png
cp -r tests/data/models/forests/forest_0 "$work/forest"
cat >"$work/fold.pbtxt" <<'END'
node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "y" op: "CaseFoldUTF8" input: "x" }
END

fail() {
  echo "$1" >&2
  exit 1
}

check_command() {
  [[ $("$1" "$model" --input "image_tensor=$picture" --output num_detections --json) == *'"values":[5.0]'* ]] ||
    fail "$1 does not find the five shapes."
  [[ $("$1" "$work/fold.pbtxt" --input 'x=["Straße"]' --json) == *strasse* ]] || fail "$1 lacks the text extension."
  "$1" "$work/forest/model" --input "$work/forest/inputs.npz" --compare "$work/forest/expected.npz" >/dev/null ||
    fail "$1 lacks the trees extension."
}

# It listens on a free port of loopback, and must answer the line that it prints.
check_server() {
  local port server answer
  port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
  exec 3< <(exec timeout 120 "$1" "$work/fold.pbtxt" --port=0 "--rest_api_port=$port")
  server=$!
  answer=$(no_proxy='*' sh -c "$(grep -m 1 curl <&3)" 2>/dev/null || true)
  kill "$server"
  [[ $answer == *outputs* ]] || fail "$1 does not answer: $answer"
}

check_program() {
  [[ $("$1" "$model" "$picture" | sed -n '1s/.*score //p;$=' | xargs) == "0.97 5" ]] ||
    fail "$1 does not find the five shapes."
}

# check_project SOURCE [CMAKE_OPTION...] builds a CMake project, and runs its programs named embed*.
check_project() {
  local folder program
  folder=$(mktemp -d -p "$work")
  cmake -S "$1" -B "$folder" -G Ninja --log-level=WARNING "${@:2}" >/dev/null
  build_in "$folder" all >"$work/build.log" || fail "$(<"$work/build.log")"
  for program in "$folder"/embed*; do check_program "$program"; done
}

# check_bundled FILE FOLDER: all that the file loads is in the folder, but for the C and C++ runtimes and zlib.
check_bundled() {
  local outside
  outside=$(ldd "$1" | grep -F '=>' | grep -vF "=> $2/" | grep -vE '^\s*lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|z)\.so' || true)
  [[ -z $outside ]] || fail "$1 loads libraries that its package lacks: $outside"
}

# check_environment FOLDER PIP_ARGUMENT... installs into a new Python environment.
check_environment() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
  check_command "$1/bin/tfmini-run"
  "$1/bin/tfmini-run" "$model" --input "image_tensor=$picture" --output image_tensor --save "$work/feeds.npz"
  "$1/bin/python" -I -c 'import sys, numpy, tfmini
assert tfmini.Session(sys.argv[1]).run("num_detections:0", numpy.load(sys.argv[2])) == 5' "$model" "$work/feeds.npz"
}

route_tarball() {
  mkdir "$work/un packed"
  for archive in "$packages"/*.tar.gz; do tar -xf "$archive" -C "$work/un packed" --strip-components=1; done
  check_command "$work/un packed/bin/tfmini-run"
  for file in bin/tfmini-run lib/libtfmini_{text,trees}.so; do check_bundled "$work/un packed/$file" "$work/un packed"; done
  [[ -s "$work/un packed/share/doc/tfmini/licenses/libeigen3-dev.txt" ]] || fail "The tarball has no licences."
  check_project "$work/examples/embed" "-DCMAKE_PREFIX_PATH=$work/un packed"
  check_server "$work/un packed/bin/tfmini-serve"
  check_bundled "$work/un packed/bin/tfmini-serve" "$work/un packed"
  check_bundled "$work/un packed/lib/tfmini-tensorflow/lib/libtensorflow.so.2" "$work/un packed"
}

route_deb() {
  dpkg-deb --extract "$packages"/tfmini_*.deb "$work/deb"
  [[ $("$work/deb/usr/bin/tfmini-run" "$work/fold.pbtxt" --input 'x=["A"]' 2>&1) == *tfmini-text* ]] ||
    fail "Without its extension, a model does not name the package."
  for package in "$packages"/*.deb; do dpkg-deb --extract "$package" "$work/deb"; done
  check_command "$work/deb/usr/bin/tfmini-run"
  check_server "$work/deb/usr/bin/tfmini-serve"
  [[ $(dpkg-deb --field "$packages"/tfmini_*.deb Depends) == *libprotobuf* ]] || fail "The .deb lacks its dependencies."
  local bytes
  bytes=$(cat "$work/deb/usr/bin/tfmini-run" "$work/deb/usr/lib/libtfmini.so" | wc -c)
  echo "The library and the command take $bytes bytes."
  ((bytes <= 15000000)) || fail "That is more than 15 MB."
}

route_cmake() {
  cmake --install "$root/build-package" --prefix "$work/first" >/dev/null
  mv "$work/first" "$work/moved"
  check_command "$work/moved/bin/tfmini-run"
  check_project "$work/examples/embed" "-DCMAKE_PREFIX_PATH=$work/moved"
  check_project "$root/tests/packages" "-DCMAKE_PREFIX_PATH=$work/moved" "-DEXAMPLES=$work/examples"
  local folder=$work/moved/lib/tfmini-tensorflow/lib flags
  read -ra flags < <(PKG_CONFIG_PATH=$folder/pkgconfig pkg-config --cflags --libs tensorflow)
  cc "-DTFMINI_SOURCE_DIR=\"$root\"" "$root"/tests/tf_c_api/*.c "${flags[@]}" -pthread -ldl -o "$work/c_api"
  LD_LIBRARY_PATH=$folder "$work/c_api" >/dev/null || fail "The installed libtensorflow fails its test."
}

route_wheel() {
  check_environment "$work/wheel" "$packages"/*.whl
  for file in "$work"/wheel/lib/python*/site-packages/tfmini/lib/libtfmini{,_text,_trees}.so; do
    check_bundled "$file" "$work/wheel"
  done
}

# Runs pytest on the wheel, beside the libraries of tests/python/requirements.txt.
test_wheel() {
  local tools
  tools=$(cd "$root" && python_environment tests/python/requirements.txt)
  [[ -d $work/site ]] || "$tools/pip" install --quiet --disable-pip-version-check --no-deps --target "$work/site" "$packages"/*.whl
  PYTHONPATH=$work/site "$tools/python" -m pytest -q -rs -p no:cacheprovider "$@"
}

route_python() { test_wheel "$root/tests/python" "$root/tests/compat"; }
route_manual() { TFMINI_PACKAGES=$packages test_wheel "$root/tests/manual"; }

route_fetch() { check_project "$work/examples/embed" "-DTFMINI_GIT=file://$root" -DTFMINI_WITH_CUDA=OFF; }
route_pip() { check_environment "$work/pip" "git+file://$root" --config-settings=cmake.define.TFMINI_WITH_CUDA=OFF; }

(($# > 0)) || set -- tarball deb cmake wheel python manual
cd "$work"
for route; do
  [[ $(type -t "route_$route") == function ]] || fail "There is no route '$route'."
  echo "== $route"
  "route_$route"
done
echo "tfmini runs by each route."
