#!/usr/bin/env bash
# Checks formatting and runs the linters on all code. It needs the build that scripts/test.sh makes.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages clang-format-19 clang-tidy-19 git python3-venv shellcheck
if [[ ! -x build/venv/bin/ruff ]]; then
  /usr/bin/python3 -m venv build/venv
  build/venv/bin/pip install --quiet 'ruff==0.17.8'
fi

sources() {
  git ls-files --cached --others --exclude-standard -z "$@"
}

sources '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format-19 --dry-run --Werror
sources '*.sh' .ci/run | xargs -0 shellcheck --external-sources
build/venv/bin/ruff check --no-cache --quiet .
build/venv/bin/ruff format --no-cache --quiet --diff .
run-clang-tidy-19 -p build -j "$(nproc)" -quiet "^$PWD/(backends|client|kernels|protocol|server|tests)/" |
  sed -E '/^(\[|clang-tidy|Running|$)|warnings? generated/d'
echo "Lint passed."
