#!/usr/bin/env bash
# Cross-compiles for aarch64 into build-arm, on Debian, and runs the tests under qemu-user. Arguments go to ctest.
# The libraries for aarch64 are unpacked into build-arm/root, not installed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-test.txt scripts/packages-arm.txt
root=$PWD/build-arm/root state=$PWD/build-arm/apt
mapfile -t libraries < <(grep -h -- '-dev$' scripts/packages.txt scripts/packages-test.txt)
if [[ $(cat "$root/packages" 2>/dev/null) != "${libraries[*]}" ]]; then
  rm -rf "$root" "$state"
  mkdir -p "$root" "$state"/{lists,archives}/partial
  touch "$state/status"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$state"
    -o "Dir::State::status=$state/status" -o "Dir::Cache=$state" -o Debug::NoLocking=1)
  "${apt[@]}" update || true
  "${apt[@]}" install -y --download-only --no-install-recommends "${libraries[@]}" libgomp1 libc6-dev
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  find "$root" -lname '/*' | while read -r link; do ln -sfnr "$root$(readlink "$link")" "$link"; done
  rm -r "$state"
  echo "${libraries[*]}" >"$root/packages"
fi

cmake -S . -B build-arm -G Ninja --log-level=WARNING --toolchain cmake/aarch64.cmake -DTFMINI_WITH_CUDA=OFF
build_in build-arm all
# Tests start other programs, so the kernel must hand those to qemu.
[[ -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]] || { echo "qemu-aarch64 is not registered with binfmt_misc." >&2 && exit 1; }
export QEMU_LD_PREFIX=$root QEMU_CPU=neoverse-n1
# qemu aborts when a forked child starts a thread, and its own threads spoil the count.
export GTEST_FILTER='-Guest.AForkedChildGetsWorkers*:Guest.ThreadsThatTheSystemRefuses*'
ctest --test-dir build-arm --output-on-failure --no-tests=error --timeout 3600 --parallel "$(nproc)" "$@"
