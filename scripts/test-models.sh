#!/usr/bin/env bash
# Usage: scripts/test-models.sh [PYTEST OPTION...]
# Installs what is missing, builds, and runs published weights on every backend: the Python examples
# against transformers, and ONNX Runtime, PyTorch, llama.cpp and whisper.cpp against their own CPU.
# PyTorch and the models are several GB of downloads.
set -euo pipefail
cd "$(dirname "$0")/.."

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${driver_packages[@]}" \
  "${python_packages[@]}" espeak-ng
ensure_venv build/venv tools
ensure_venv build/venv-models models
ensure_onnx_headers
ensure_ggml
ensure_gguf

cmake --preset default --log-level=WARNING "${python_options[@]}" >/dev/null
cmake --build build --parallel "$(nproc)" --target gpud gpuctl gpud_python gpud_ggml

if [[ -e /dev/nvidiactl && -e build/lib/gpud/cuda.so ]]; then cuda=cuda; fi
export GPUD_TEST_BACKENDS=${GPUD_TEST_BACKENDS:-opencl vulkan cpu ${cuda:-}}
PYTHONPATH=$PWD/build/python build/venv-models/bin/python -m pytest --capture=no \
  tests/models tests/python/test_torch.py "$@"
