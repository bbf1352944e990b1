#!/usr/bin/env bash
# Installs the Python package with pip, from the checkout and from its last commit by a git URL, each
# into a new environment. Each must run a job, and pass the Python suite with the newest NumPy.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD

# shellcheck source=scripts/packages.sh
source scripts/packages.sh
ensure_packages "${client_packages[@]}" "${daemon_packages[@]}" "${python_packages[@]}" git
ensure_onnx_headers
export GPUD_ONNX_HEADERS=${GPUD_ONNX_HEADERS:-$root/build/onnxruntime/include}
cmake --preset default --log-level=WARNING >/dev/null
cmake --build build --parallel "$(nproc)" --target gpud gpuctl

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH LD_LIBRARY_PATH GPUD_DAEMON

run_a_job() {
  PATH=$root/build/bin:$PATH XDG_STATE_HOME=$folder XDG_CACHE_HOME=$folder venv/bin/python - <<'JOB'
import ctypes
from pathlib import Path

import gpud

package = Path(gpud.__file__).resolve().parent
assert package.is_relative_to(Path("venv").resolve()), package
assert (package / "py.typed").exists()
assert ctypes.CDLL(f"{package}/libggml-gpud.so").ggml_backend_init
assert ctypes.CDLL(f"{package}/libonnxruntime_providers_gpud.so").CreateEpFactories
assert f"{package}/libgpud.so" in Path("/proc/self/maps").read_text(), "it uses another libgpud"
with gpud.connect("local", "cpu:0") as device:
    x = device.asarray([[1.0, 2.0], [3.0, 4.0]])
    assert (x @ x + 1).tolist() == [[8, 11], [16, 23]]
JOB
}

for source in "$root" "git+file://$root"; do
  echo "pip install $source"
  "$(system_python)" -m venv --clear venv
  venv/bin/pip install --quiet "$source"
  run_a_job
  venv/bin/pip install --quiet --requirement "$root/scripts/requirements/pytest.txt"
  GPUD_TEST_BACKENDS=cpu venv/bin/python -m pytest "$root/tests/python"
done
echo "Both installations work."
