#!/usr/bin/env bash
# Usage: [GPUD_TEST_FULL=1] tests/run.sh [BUILD]
# Runs every suite of a finished build, or of the bundle that this script is in. Every backend that
# was built must have a working device, except cuda on a machine with no NVIDIA driver.
# Software drivers take long to compile, so with no GPU they get a sample unless all is asked for.
# With GPUD_TEST_SANITIZED=1, for a build that is slow to run, so do the CPU and the slowest tests.
set -euo pipefail
tests=$(cd "$(dirname "$0")" && pwd)
GPUD_TEST_PREFIX=$(realpath "${1:-$tests/..}")
export GPUD_TEST_PREFIX

GPUD_TEST_BACKENDS=
for backend in opencl vulkan cpu; do
  if [[ -e $GPUD_TEST_PREFIX/lib/gpud/$backend.so ]]; then GPUD_TEST_BACKENDS+=" $backend"; fi
done
if [[ -e /dev/nvidiactl ]]; then
  export GPUD_TEST_NEEDS_GPU=${GPUD_TEST_NEEDS_GPU-1}
fi
if [[ -e /dev/nvidiactl && -e $GPUD_TEST_PREFIX/lib/gpud/cuda.so ]]; then
  GPUD_TEST_BACKENDS+=" cuda"
else
  echo "Not testing cuda: that needs an NVIDIA driver, and a build with the CUDA toolkit."
fi
export GPUD_TEST_BACKENDS
for program in llama/bin/llama-server ggml/bin/whisper-server; do
  [[ -e $GPUD_TEST_PREFIX/$program ]] || echo "Not testing the plugin in ${program##*/}'s package: $program is missing."
done

# The package is here, and in a bundle pytest too.
export PYTHONPATH=$GPUD_TEST_PREFIX/python${PYTHONPATH:+:$PYTHONPATH} PYTHONDONTWRITEBYTECODE=1

# The distribution's Python has the packages, even if another comes first on PATH.
python=python3
if /usr/bin/python3 -c 'import numpy, pytest, sklearn' 2>/dev/null; then python=/usr/bin/python3; fi

# python_with MODULE FOLDER: scripts/test.sh installs frameworks in the build. A bundle takes the machine's.
python_with() {
  local candidate check="import gpud, importlib.util as u; exit(not u.find_spec('$1'))"
  for candidate in "$GPUD_TEST_PREFIX/$2/bin/python" "$python"; do
    if "$candidate" -c "$check" 2>/dev/null; then echo "$candidate" && return; fi
  done
  echo "Not testing with $1: it or the Python package is missing." >&2
}
torch_python=$(python_with torch torch)
onnx_python=$(python_with onnxruntime venv)

run_suite() {
  local bin=$GPUD_TEST_PREFIX/bin
  case $1 in
    cli | python | wire) "$python" -m pytest "$tests/$1" ;;
    array_api) "$GPUD_TEST_PREFIX/venv/bin/python" -m pytest "$tests/$1" ;;
    torch) "$torch_python" -m pytest "$tests/$1" ;;
    onnx) "$onnx_python" -m pytest "$tests/$1" ;;
    subgroups) LP_NATIVE_VECTOR_WIDTH=$(($2 * 32)) run_suite sample vulkan actual -# \
      '[#quantized_test][kernels],[#attention_test][kernels],[#fast_test][kernels]' ;;
    cli-sample) "$python" -m pytest "$tests/cli" --ignore="$tests"/cli/test_{compare,compare_programs,tuning}.py ;;
    faults-sample) GPUD_TEST_SAMPLE=1 "$bin/gpud_faults_tests" ;;
    conformance) GPUD_TEST_BACKEND=$2 GPUD_TEST_PROFILE=$3 "$bin/gpud_conformance_tests" ;;
    sample) GPUD_TEST_SAMPLE=1 GPUD_TEST_BACKEND=$2 GPUD_TEST_PROFILE=$3 "$bin/gpud_conformance_tests" "${@:4}" ;;
    backends) GPUD_TEST_BACKEND=$2 "$bin/gpud_backends_tests" ;;
    large | tuning) GPUD_TEST_BACKEND=$2 "$bin/gpud_conformance_tests" "[$1]" ;;
    ggml) GPUD_TEST_BACKEND=$2 "$bin/gpud_ggml_tests" ;;
    llama | whisper) "$python" -m pytest "$tests/ggml/test_$1"*.py ;;
    fuzz) "$bin/gpud_fuzz_$2" ;;
    *) "$bin/gpud_$1_tests" ;;
  esac
}

report_suite() {
  local output start=$SECONDS
  if output=$(run_suite "$@" 2>&1); then
    printf 'ok    %-32s %4d s  %s\n' "$*" $((SECONDS - start)) "$(grep -E 'passed|SKIPPED' <<<"$output")"
  else
    printf 'FAIL  %s\n%s\n' "$*" "$output"
    return 1
  fi
}

# The long ones come first, so that all cores finish together.
list_suites() {
  local sample=
  if [[ -n ${GPUD_TEST_SANITIZED:-} && -z ${GPUD_TEST_FULL:-} ]]; then sample=-sample; fi
  echo "cli$sample"
  if [[ -d $GPUD_TEST_PREFIX/python/gpud ]]; then echo python; fi
  if [[ -n $torch_python ]]; then echo torch; fi
  if [[ -n $onnx_python && -e $GPUD_TEST_PREFIX/lib/libonnxruntime_providers_gpud.so ]]; then echo onnx; fi
  echo "faults$sample"
  for backend in $GPUD_TEST_BACKENDS; do
    if [[ $backend == cpu && -n $sample ]]; then
      printf 'sample cpu %s\n' actual 'minimal [kernels]'
    elif [[ $backend == cpu ]]; then
      printf 'conformance cpu %s\n' actual minimal
    elif [[ -n ${GPUD_TEST_FULL:-}${GPUD_TEST_NEEDS_GPU:-} ]]; then
      if [[ -n ${GPUD_TEST_NEEDS_GPU:-} ]]; then echo "tuning $backend"; fi
      printf "conformance $backend %s\n" actual minimal pi
    elif [[ $backend == vulkan ]]; then
      printf 'sample vulkan %s\n' actual 'minimal [kernels]'
      if [[ -z $sample ]]; then printf 'subgroups %s\n' 4 16; fi # lavapipe's own have 8 lanes
    else
      echo "sample $backend actual [kernels]"
    fi
    echo "backends $backend"
    if [[ -n ${GPUD_TEST_NEEDS_GPU:-} ]]; then echo "large $backend"; fi
    if [[ -e $GPUD_TEST_PREFIX/bin/gpud_ggml_tests ]]; then
      if [[ $backend == cpu || -n ${GPUD_TEST_FULL:-}${GPUD_TEST_NEEDS_GPU:-} ]]; then echo "ggml $backend"; fi
    fi
  done
  if [[ -e $GPUD_TEST_PREFIX/llama/bin/llama-server ]]; then echo llama; fi
  if [[ -e $GPUD_TEST_PREFIX/ggml/bin/whisper-server ]]; then echo whisper; fi
  if [[ -d $GPUD_TEST_PREFIX/python/gpud && -d $GPUD_TEST_PREFIX/venv ]]; then echo array_api; fi
  echo unit
  if [[ -e $GPUD_TEST_PREFIX/bin/gpud_simd_tests ]]; then echo simd; fi
  # A bundle lacks the schema, and Python cannot load a sanitized library.
  if [[ -d $tests/wire && -z ${GPUD_TEST_SANITIZED:-} ]]; then echo wire; fi
  printf 'fuzz %s\n' commands frame_reader npy_reader replies
}

export -f run_suite report_suite
export python torch_python onnx_python tests
list_suites | xargs -L 1 -P "$(nproc)" bash -c 'report_suite "$@"' suite
echo "All suites passed."
