#!/usr/bin/env bash
# Usage: scripts/bench.sh [OPTION OF tests/bench/run.py...]
# Installs what is missing, builds, and runs the benchmarks. Those of a GPU also need PyTorch with
# CUDA, and `arrays` and `frames` need onnx and onnxruntime, in the system's Python or on PYTHONPATH. The whole
# models take 32 GB of disk.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${test_packages[@]}" \
  libclblast1 python3-matplotlib
ensure_vulkan_tools
ensure_venv build/venv tools
ensure_onnx_headers
ensure_ggml
ensure_gguf
cmake --preset test --log-level=WARNING "${python_options[@]}" >/dev/null
cmake --build build --parallel "$(nproc)" --target gpud_bench_wire gpud_python gpud_ggml

PYTHONPATH=build/python${PYTHONPATH:+:$PYTHONPATH} "$(system_python)" -B tests/bench/run.py "$@"
