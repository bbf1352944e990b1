#!/usr/bin/env bash
# Checks formatting and runs the linters on all code. It needs the build that scripts/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages clang-format-19 clang-tidy-19 git shellcheck
ensure_venv build/venv tools

sources() {
  git ls-files --cached --others --exclude-standard -z "$@"
}

sources '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run --Werror
sources '*.sh' .ci/run 'packaging/debian/p*' | xargs -0 shellcheck --external-sources
build/venv/bin/ruff check --no-cache --quiet .
build/venv/bin/ruff format --no-cache --quiet --diff .
build/venv/bin/mypy --no-error-summary

# Most of clang-tidy's time goes on library headers, so it gets each target as one unit.
cmake --preset lint --log-level=WARNING "${python_options[@]}" >/dev/null
(cd build && cp -r --parents ./*/generated ../build-lint)
cp tests/.clang-tidy build-lint/tests
find build-lint -name 'unity_*' -exec sed -i 's|^#include ".*"$|&  // NOLINT|' {} +
run-clang-tidy-19 -j "$(nproc)" -quiet -p build-lint "^$PWD/(?!.*/generated/)" |
  sed -E '/^(\[|clang-tidy|Running|$)|warnings? generated/d'
echo "Lint passed."
