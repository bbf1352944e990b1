"""Programs that users run: theirs under `gpuctl exec`, and the examples."""

import os
import platform
import sys
from pathlib import Path

import pytest
import small_models
from programs import PREFIX, run

EXAMPLES = Path(__file__).parents[2] / "examples"
UNMODIFIED = """
import numpy, onnxruntime
session = onnxruntime.InferenceSession("model.onnx", providers=["CPUExecutionProvider"])
session.set_providers(["CPUExecutionProvider"])
print(session.get_providers()[0], session.run(None, {"x": numpy.ones((2, 8), "f4")})[0].shape)
"""


@pytest.fixture(autouse=True)
def _beside_a_model(tmp_path, monkeypatch, daemon):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GPUD_SERVER", daemon.address)
    monkeypatch.setenv("GPUD_DEVICE", "cpu:0")
    Path("model.onnx").write_bytes(small_models.dense(8))


def test_exec_offloads_sessions_and_keeps_the_users_sitecustomize(daemon, tmp_path):
    Path("sitecustomize.py").write_text("print('mine')")
    without_gpud = os.environ | {"PYTHONPATH": str(tmp_path)}
    result = daemon.ctl("exec", "--", sys.executable, "-c", UNMODIFIED, env=without_gpud)
    assert result.stdout.splitlines() == ["mine", "GpudExecutionProvider (2, 8)"], result.stderr
    assert "gpuctl:" not in result.stderr


def test_importing_gpud_imports_no_framework():
    check = "import gpud, sys; assert not {'onnxruntime', 'torch'} & sys.modules.keys()"
    assert run(sys.executable, "-c", check).returncode == 0


def test_the_python_example():
    result = run(sys.executable, EXAMPLES / "onnx_model.py", "model.onnx")
    assert "(1, 8)" in result.stdout, result.stderr


def test_the_cpp_example():
    runtime = PREFIX / "onnxruntime"
    if platform.machine() != "x86_64" or not (runtime / "lib/libstdc++.so.6").exists():
        pytest.skip("needs the ONNX Runtime that scripts/test.sh installs")
    headers = next(runtime.rglob("onnxruntime_cxx_api.h")).parent
    linking = f"-L{runtime}/lib", f"-Wl,-rpath,{runtime}/lib", "-lonnxruntime"
    built = run("c++", "-std=c++17", f"-I{headers}", EXAMPLES / "onnx_model.cpp", *linking)
    assert built.returncode == 0, built.stderr
    result = run("./a.out", PREFIX / "lib/libonnxruntime_providers_gpud.so", "model.onnx")
    assert "8 elements" in result.stdout, result.stderr
