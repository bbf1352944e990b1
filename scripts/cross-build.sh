#!/usr/bin/env bash
# Usage: scripts/cross-build.sh aarch64|aarch64-static|aarch64-daemon|armhf [CMAKE OPTION...]
# Builds that preset into build-PRESET, on Debian, against Debian's own packages for that processor.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
preset=${1:-}
libraries=(libc6-dev libstdc++6 catch2 "${client_libraries[@]}")
case $preset in
  aarch64 | aarch64-static | aarch64-daemon)
    ensure_packages "${build_tools[@]}" g++-aarch64-linux-gnu
    ensure_sysroot build/sysroots/arm64 arm64 "${libraries[@]}" "${daemon_packages[@]}"
    ;;
  armhf)
    ensure_packages "${build_tools[@]}" g++-arm-linux-gnueabihf
    ensure_sysroot build/sysroots/armhf armhf "${libraries[@]}"
    ;;
  *)
    sed -n 's/^# Usage/Usage/p' scripts/cross-build.sh >&2
    exit 2
    ;;
esac

cmake --preset "$preset" --log-level=WARNING "${@:2}" >/dev/null
cmake --build "build-$preset" --parallel "$(nproc)"
