#!/usr/bin/env bash
# Makes the packages, and tries them on a fresh Debian that boots in a container. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages mmdebstrap systemd-container "${test_packages[@]}" "${python_packages[@]}"
ensure_venv build/venv tools
ensure_ggml
ensure_gguf

scripts/package.sh
PYTHONPATH=$PWD/build/python "$(system_python)" -B -m pytest --capture=no tests/packaging/test_installed.py "$@"
