"""What gpuctl says of devices, and what the daemon makes of drivers that lie or are too old."""

import re
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, NEEDS_GPU, PREFIX, refusal

FEATURES = ["f16", "bf16", "f64", "i64"]


def physical_ids(daemon):
    return [d["physical_id"] for d in daemon.json("devices")["devices"]]


def test_every_device_has_passed_its_self_test(daemon):
    table = daemon.ctl("devices").stdout
    for backend in BACKENDS:
        device = daemon.device(f"{backend}:0")
        assert device["verified"][:4] == FEATURES
        assert device["vendor"] in table
        assert device["driver"] in table
    assert re.search(r"advertised +.*f64.*\n +verified +f16, bf16, f64, i64", table)


def test_the_apis_of_one_processor_share_its_id(daemon):
    first = {daemon.device(f"{backend}:0")["physical_id"] for backend in BACKENDS}
    assert first == ({"gpu0", "cpu"} if NEEDS_GPU else {"cpu"})


def test_one_card_under_two_drivers_is_one_gpu(start_mock):
    assert physical_ids(start_mock("shared1 shared2")) == ["gpu0", "gpu0", "cpu"]


def test_two_cards_of_one_model_are_two_gpus(start_mock):
    assert physical_ids(start_mock("twins")) == ["gpu0", "gpu1", "cpu"]


def test_a_software_device_is_labelled(start_mock):
    table = start_mock("software slow").ctl("devices").stdout
    assert re.search(r"cuda:0 +ready +gpu +gpu0 .*\ncuda:1 +ready +software +cpu ", table)


def test_a_vector_width_is_no_promise_of_f64(start_shimmed):
    daemon = start_shimmed("no_fp64")
    device = daemon.device("opencl:0")
    assert "f64" not in device["dtypes"] + device["advertised"] + device["verified"]
    np.save("x.npy", np.ones(3))
    assert "--dtype" in refusal(daemon.ctl("run", "sum", "x.npy", "-d", "opencl:0"))


def test_a_width_of_0_is_no_bar_to_f64(start_shimmed):
    daemon = start_shimmed("fp64_width_0")
    assert "f64" in daemon.device("opencl:0")["verified"]
    assert daemon.computes("opencl:0", "f8")


def test_f64_that_is_advertised_and_wrong_is_dropped(start_shimmed):
    daemon = start_shimmed("wrong_fp64")
    device = daemon.device("opencl:0")
    assert "f64" in device["advertised"]
    assert "f64" not in device["dtypes"] + device["verified"]
    assert any("self-test of multiply in f64" in cause for cause, _ in daemon.advice("opencl:0"))
    assert daemon.computes("opencl:0")


def test_f16_needs_no_extension(start_shimmed):
    daemon = start_shimmed("no_fp16")
    device = daemon.device("opencl:0")
    assert "f16" not in device["advertised"]
    assert "f16" in device["verified"]
    assert daemon.computes("opencl:0", "f2")


def test_a_gpu_of_an_unknown_vendor_runs_and_the_missing_cpu_is_explained(start_shimmed):
    daemon = start_shimmed("gpu")
    device = daemon.device("opencl:0")
    assert (set(device["vendor"]), device["physical_id"]) == ({"Z"}, "gpu0")
    assert daemon.computes("opencl:0")
    ((cause, command),) = daemon.advice("opencl")
    assert "the CPU, which needs a runtime of its own, such as PoCL" in cause
    assert command == "sudo apt-get install pocl-opencl-icd"


def test_a_driver_that_crashes_while_compiling_costs_only_its_devices(start_shimmed):
    daemon = start_shimmed("crash")
    device = daemon.device("opencl:0")
    assert device["state"] == "failed"
    assert "self-test of multiply in f32: it crashed or hung" in device["reason"]
    assert daemon.computes("cpu:0")


@pytest.mark.skipif(not Path(PREFIX, "lib/mocks/cuda_shim.so").exists(), reason="needs CUDA")
@pytest.mark.parametrize(
    ("env", "subject", "versions"),
    [
        ({"MOCK_OLD_DRIVER": "1"}, "cuda", r"supports CUDA 9\.1 and gpud was built with \d+\.\d"),
        ({}, "cuda:0", r"the card is sm_20, and CUDA \d+ compiles for sm_\d+ and later"),
    ],
)
def test_an_old_driver_or_card_names_both_versions(start, env, subject, versions):
    preloaded = [PREFIX / "lib/mocks" / name for name in ("cuda_shim.so", "libcuda.so.1")]
    env["LD_PRELOAD"] = " ".join(map(str, preloaded[:1] if NEEDS_GPU else preloaded))
    daemon = start("--tuning-time=0", env=env)
    ((cause, command),) = daemon.advice(subject)
    assert re.search(versions, cause)
    assert "CUDAToolkit_ROOT" in command
    assert all(daemon.computes(f"{backend}:0") for backend in BACKENDS if backend != "cuda")


@pytest.mark.skipif("vulkan" not in BACKENDS, reason="needs the vulkan backend")
def test_a_small_vulkan_device_with_uncached_memory_agrees_with_the_cpu(start):
    limits = ("--test-minimal-devices", "--test-group-size=256", "--tuning-time=0")
    # That makes lavapipe's subgroups 16 wide.
    daemon = start("--backends=vulkan,cpu", *limits, env={"LP_NATIVE_VECTOR_WIDTH": "512"})
    device = daemon.device("vulkan:0")
    assert (device["max_group_size"], device["local_memory_bytes"]) == (256, 16384)
    assert (device["advertised"], device["verified"]) == ([], ["f16", "bf16"])
    assert daemon.computes("vulkan:0", "f2")
    np.save("x.npy", np.random.default_rng(1).random((300, 1000), "f4"))
    for name in ("vulkan", "cpu"):
        daemon.json("run", "softmax", "x.npy", "-o", f"{name}.npy", "-d", f"{name}:0")
    np.testing.assert_allclose(np.load("vulkan.npy"), np.load("cpu.npy"), rtol=1e-5)
