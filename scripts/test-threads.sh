#!/usr/bin/env bash
# Runs the daemon's tests under ThreadSanitizer.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${test_packages[@]}"
cmake --preset threads --log-level=WARNING >/dev/null
cmake --build build-threads --parallel "$(nproc)" --target gpud_faults_tests gpud_unit_tests \
  gpud_mock_backend

# OpenBLAS is not instrumented, so its threads' handovers would look like races. Every process
# reports to a file, since some tests kill their daemons.
reports=$(mktemp -d)
trap 'rm -r "$reports"' EXIT
export OPENBLAS_NUM_THREADS=1 TSAN_OPTIONS=log_path=$reports/race
status=0
for suite in faults unit; do
  setarch --addr-no-randomize "build-threads/bin/gpud_${suite}_tests" || status=1
done
if grep -rh '' "$reports"; then status=1; fi
exit $status
