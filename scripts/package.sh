#!/usr/bin/env bash
# Installs what is missing, builds, and leaves Debian packages and a Python wheel in build/packages.
# With --no-wheel, only the former. With --client, only those that a client needs.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
if [[ ${1:-} == --client ]]; then
  ensure_packages "${client_packages[@]}" dpkg-dev file
  preset=client folder=build-client programs=(gpuctl)
else
  ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" dpkg-dev file
  ensure_vulkan_tools
  preset=default folder=build programs=(gpud gpuctl)
fi
ensure_onnx_headers

cmake --preset "$preset" --log-level=WARNING >/dev/null
cmake --build "$folder" --parallel "$(nproc)" --target "${programs[@]}" gpud_plugins
rm -rf build/packages
cpack --config "$folder/CPackConfig.cmake" -B build/packages >/dev/null
rm -r build/packages/_CPack_Packages

if [[ -z ${1:-} ]]; then
  ensure_venv build/wheel-venv wheel
  PATH=$PWD/build/wheel-venv/bin:$PATH
  pip wheel --quiet --no-deps --wheel-dir build/packages/bare .
  # This adds Cap'n Proto, OpenSSL and LZ4, so that the wheel needs no other package.
  auditwheel repair --wheel-dir build/packages build/packages/bare/*.whl
  rm -r build/packages/bare
fi
ls build/packages/*
