#!/usr/bin/env bash
# Makes the packages, and tries them on a fresh Debian that boots in a container. It needs root.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages mmdebstrap systemd-container "${test_packages[@]}"

scripts/package.sh
"$(system_python)" -B -m pytest --capture=no tests/packaging/test_installed.py "$@"
