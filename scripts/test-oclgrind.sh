#!/usr/bin/env bash
# Usage: scripts/test-oclgrind.sh [CATCH2 TEST SPEC]
# Installs what is missing, builds, and runs the conformance suite's OpenCL kernels in Oclgrind's
# simulator. Any data race, stray access, divergent barrier or misused call fails the run.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${test_packages[@]}" oclgrind
cmake --preset test --log-level=WARNING >/dev/null
cmake --build build --parallel "$(nproc)" --target gpud_conformance_tests

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
echo "${OCLGRIND_ICD:-/usr/lib/oclgrind/liboclgrind-rt-icd.so}" >"$folder/oclgrind.icd"
export OCL_ICD_VENDORS=$folder OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1 OCLGRIND_MAX_ERRORS=10

# Oclgrind reopens and empties its log for each report, so the log is a pipe that stays open.
export OCLGRIND_LOG=$folder/log
mkfifo "$OCLGRIND_LOG"
cat "$OCLGRIND_LOG" >"$folder/findings" &
exec 3>"$OCLGRIND_LOG"

export GPUD_TEST_SAMPLE=${GPUD_TEST_SAMPLE:-1}
spec=${1:-~[long]~[.]}
printf '%s\n' actual minimal |
  xargs -P 2 -I PROFILE env GPUD_TEST_BACKEND=opencl GPUD_TEST_PROFILE=PROFILE \
    build/bin/gpud_conformance_tests "$spec" 3>&- || failed=1
exec 3>&-
wait

if [[ -s $folder/findings ]]; then
  cat "$folder/findings"
  echo "Oclgrind found the faults above."
  exit 1
fi
[[ -z ${failed:-} ]] || exit 1
echo "Oclgrind found nothing."
