#!/usr/bin/env bash
# Usage: scripts/fuzz.sh [SECONDS]
# Runs every fuzz target at once under ASan and UBSan, for ten minutes unless told otherwise.
# Corpora, logs and findings stay in build-fuzz/runs.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${test_packages[@]}" clang-19 \
  libclang-rt-19-dev
cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build build-fuzz --parallel "$(nproc)" --target gpud_fuzzers

fuzz() {
  local run=build-fuzz/runs/${1##*gpud_fuzz_}
  mkdir -p "$run/corpus"
  if GPUD_FUZZ_CORPUS=$run/corpus OPENBLAS_NUM_THREADS=1 "$1" -max_total_time="$2" -timeout=120 \
    -artifact_prefix="$run/" "$run/corpus" &>"$run/log"; then
    echo "ok    $run: $(tail -n 1 "$run/log")"
  else
    echo "FAIL  $run/log"
    return 1
  fi
}

export -f fuzz
printf '%s\n' build-fuzz/bin/gpud_fuzz_* | xargs -P 0 -I {} bash -c 'fuzz "$@"' fuzz {} "${1:-600}"
