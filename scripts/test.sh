#!/usr/bin/env bash
# Usage: scripts/test.sh [CMAKE OPTION...]
# Installs what is missing, builds everything, and runs the tests.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${driver_packages[@]}" \
  "${test_packages[@]}" "${python_packages[@]}"
ensure_vulkan_tools
ensure_venv build/venv tools
ensure_onnx_headers
ensure_ggml
ensure_gguf
ensure_torch

cmake --preset test --log-level=WARNING "${python_options[@]}" "$@" >/dev/null
cmake --build build --parallel "$(nproc)"
tests/run.sh build
