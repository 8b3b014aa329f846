#!/usr/bin/env bash
# Usage: scripts/lint.sh [FILE or FOLDER...]
# Runs the format checks and linters on these files, or on the whole tree. It changes nothing; to mend the format,
# run `clang-format -i` or `ruff format`.
set -euo pipefail
paths=()
for path in "$@"; do paths+=("$(realpath -e "$path")"); done
cd -P "$(dirname "${BASH_SOURCE[0]}")/.."
source scripts/common.sh

install_packages scripts/packages.txt scripts/packages-serve.txt scripts/packages-test.txt scripts/packages-lint.txt
tools=$(python_tools)

cpp=() python=() typed=() shell=()
listing=$(git ls-files --cached --others --exclude-standard -- "${paths[@]}")
while read -r file; do
  [[ -f $file ]] || continue
  case $file in
    *.cc | *.h | *.cu | *.cuh) cpp+=("$file") ;;
    tests/*.py) python+=("$file") ;;
    *.py | *.pyi) python+=("$file") typed+=("$file") ;;
    *.sh | .ci/run) shell+=("$file") ;;
  esac
done <<<"$listing"

failed=()
check() {
  echo "== $1"
  "${@:2}" || failed+=("$1")
}

if ((${#shell[@]} > 0)); then check shellcheck shellcheck --external-sources "${shell[@]}"; fi
if ((${#python[@]} > 0)); then
  check "ruff check" "$tools/ruff" check --quiet "${python[@]}"
  check "ruff format" "$tools/ruff" format --quiet --diff "${python[@]}"
fi
if ((${#typed[@]} > 0)); then check mypy "$tools/mypy" --no-error-summary "${typed[@]}"; fi
if ((${#cpp[@]} > 0)); then
  check clang-format clang-format --dry-run --Werror "${cpp[@]}"
  check "include order" "$tools/python" -m tools.lint.layers "${cpp[@]}"
  configure -DTFMINI_BUILD_TESTS=ON >/dev/null
  check clang-tidy "$tools/python" -m tools.lint.tidy build "${cpp[@]}"
fi

if ((${#failed[@]} > 0)); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
echo "Clean."
