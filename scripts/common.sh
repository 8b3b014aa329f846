# shellcheck shell=bash
# Sourced by the other scripts, from the repository's root.

# install_packages LIST... installs those packages of the lists that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so install the equivalents of the packages in $* yourself." >&2
    return
  fi
  local package missing=() as_root=()
  while read -r package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
      missing+=("$package")
  done < <(grep -hvE '^(#|$)' "$@")
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source need not stop the installation.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=300 install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure [CMAKE_OPTION...] sets up build/, with Ninja unless the folder already has another generator.
configure() {
  CMAKE_GENERATOR=Ninja cmake -S . -B build --log-level=WARNING "$@"
}

# configure_sanitized PRESET installs what the sanitizers need, and sets up build-PRESET/.
configure_sanitized() {
  install_packages scripts/packages{,-serve,-test,-sanitize}.txt
  cmake --preset "$1" --log-level=WARNING >/dev/null
}

# Prints the architectures of this machine's GPUs as a CMake list, such as 90-real, or nothing.
gpu_architectures() {
  { nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null || true; } |
    sed -nE 's/^([0-9]+)\.([0-9])$/\1\2-real/p' | sort -u | paste -sd ';'
}

# Whether build/ is set up to build the GPU module.
has_gpu_module() {
  grep -qs tfmini_gpu.dir build/compile_commands.json
}

# Prints how many compilers to run: one for each processor, but no more than one for each GiB of free memory.
build_jobs() {
  local jobs gibibytes
  jobs=$(nproc)
  gibibytes=$(awk '/^MemAvailable/ { print int($2 / 1048576) }' /proc/meminfo 2>/dev/null || true)
  if [[ -n $gibibytes ]] && ((gibibytes < jobs)); then jobs=$((gibibytes > 0 ? gibibytes : 1)); fi
  echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$jobs}"
}

# build_in FOLDER TARGET...
build_in() { cmake --build "$1" --parallel "$(build_jobs)" --target "${@:2}"; }

build() { build_in build "${@:-all}"; }

# python_environment REQUIREMENTS prints the bin folder of an environment with those packages. Checkouts share it.
python_environment() {
  local cache=${XDG_CACHE_HOME:-$HOME/.cache}/tfmini requirements=$1 folder
  folder=$cache/venv-$({ cat "$requirements" && python3 --version; } | sha256sum | cut -c1-12)
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $folder/complete ]] || {
      python3 -m venv --clear "$folder" &&
        "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" &&
        touch "$folder/complete"
    }
  ) 9>"$folder.lock" >&2 && echo "$folder/bin"
}

# The one with ruff, mypy and NumPy.
python_tools() { python_environment tools/lint/requirements.txt; }
