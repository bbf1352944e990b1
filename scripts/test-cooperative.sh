#!/usr/bin/env bash
# Installs what is missing, builds, and tunes and checks the Vulkan kernels that use cooperative
# matrices, with no GPU. That takes a newer lavapipe than Debian's, which comes from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${test_packages[@]}"
ensure_vulkan_tools
drivers=$PWD/build/lavapipe/share/vulkan/icd.d
[[ -d $drivers ]] || conda_create "$PWD/build/lavapipe" mesa-lavapipe=26
cmake --preset test --log-level=WARNING >/dev/null
cmake --build build --parallel "$(nproc)" --target gpud_conformance_tests

# The distribution's validation layers may predate the extension.
VK_DRIVER_FILES=$(echo "$drivers"/lvp_icd*.json) GPUD_TEST_VALIDATE=0 GPUD_TEST_BACKEND=vulkan \
  GPUD_TEST_KERNELS=cooperative build/bin/gpud_conformance_tests '[tuning]'
