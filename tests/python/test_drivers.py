"""Drivers with limits and failures that this machine's lack, through the shims of tests/mocks."""

import contextlib
import ctypes.util
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from programs import BACKENDS, NEEDS_GPU, PREFIX, Daemon, eventually

import gpud

MOCKS = PREFIX / "lib/mocks"


class Shimmed:
    """A daemon with one backend, whose driver obeys the cues of mocks/cues.hpp."""

    def __init__(self, folder, backend, *arguments, **env):
        self.folder = folder
        self.backend = backend
        env |= {"MOCK_CUES": str(folder)} | self.shim()
        options = (f"--backends={backend}", "--tuning-time=0", "--test-skip-self-test")
        self.daemon = Daemon(folder, *options, *arguments, env=env)

    def shim(self):
        if self.backend == "cuda":
            if not (MOCKS / "cuda_card.so").exists():
                pytest.skip("needs CUDA")
            libraries = ["cuda_card.so", "cuda_shim.so", *([] if NEEDS_GPU else ["libcuda.so.1"])]
            return {"LD_PRELOAD": " ".join(str(MOCKS / name) for name in libraries)}
        if self.backend not in BACKENDS:
            pytest.skip(f"needs the {self.backend} backend")
        if self.backend == "opencl":
            if not (pocl := ctypes.util.find_library("pocl")):
                pytest.skip("needs PoCL")
            icd = self.folder / "pocl.icd"
            icd.write_text(pocl)
            only_pocl = {"OCL_ICD_VENDORS": str(icd), "OCL_ICD_FILENAMES": ""}
            return {"LD_PRELOAD": str(MOCKS / "opencl_shim.so")} | only_pocl
        if not ctypes.util.find_library("vulkan_lvp"):
            pytest.skip("needs lavapipe")
        manifest = self.folder / "shim.json"
        driver = {"api_version": "1.3.0", "library_path": str(MOCKS / "vulkan_shim.so")}
        manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
        return {"VK_DRIVER_FILES": str(manifest)}

    def connect(self):
        return gpud.connect(self.daemon.address, f"{self.backend}:0")

    @contextlib.contextmanager
    def failing(self, function, status, calls=1000):
        cue = self.folder / f"{function}.fail"
        cue.write_text(f"{status} {calls}")
        yield
        assert cue.read_text() != f"{status} {calls}", "it was never called"
        cue.unlink()

    @contextlib.contextmanager
    def holding(self, function, begin):
        """Gives what `begin` does, once that has led to a call of the function."""
        (self.folder / f"{function}.hold").touch()
        begun = begin()
        held = self.folder / f"{function}.held"
        eventually(held.exists)
        try:
            yield begun
        finally:
            held.unlink()

    def assert_doubles(self, tensor, values):
        """The CUDA card only takes the work."""
        doubled = (tensor + tensor).tolist()
        assert doubled == [0 if self.backend == "cuda" else 2 * value for value in values]


@pytest.fixture
def shimmed(tmp_path):
    started = []

    def start(*arguments, **env):
        started.append(Shimmed(tmp_path, *arguments, **env))
        return started[-1]

    yield start
    for one in started:
        one.daemon.stop()


def answer(ticket):
    deadline = time.monotonic() + 20
    while not ticket.poll():
        assert time.monotonic() < deadline, "the session is not being served"
        time.sleep(0.01)
    return ticket.wait()


@pytest.mark.parametrize(
    ("backend", "function"),
    [
        ("cuda", "nvrtcCompileProgram"),
        ("opencl", "clBuildProgram"),
        ("opencl", "clEnqueueNDRangeKernel"),  # PoCL generates code at the first launch
        ("vulkan", "vkCreateShaderModule"),
        ("vulkan", "vkQueueSubmit"),  # and so does lavapipe
    ],
)
def test_compiled_kernels_are_served_while_another_compiles(shimmed, backend, function):
    driver = shimmed(backend)
    with driver.connect() as first, driver.connect() as second, driver.connect() as third:
        x, y, z = (dev.asarray([1.0, 2.0]) for dev in (first, second, third))
        for tensor in (x, y, z):
            driver.assert_doubles(tensor, [1, 2])
        for_one_kernel = first.counter("compilations")

        with driver.holding(function, lambda: (x * x).read_begin()) as waiting:
            also_waiting = (z * z).read_begin()
            answer((y + y).read_begin())
            assert not waiting.poll()
        squares = [0, 0] if backend == "cuda" else [1, 4]
        assert answer(waiting).tolist() == answer(also_waiting).tolist() == squares
        assert first.counter("compilations") == 2 * for_one_kernel


def test_compiled_kernels_are_served_while_a_verification_compiles(shimmed):
    driver = shimmed("vulkan")
    with driver.connect() as dev, ThreadPoolExecutor() as pool:
        x = dev.asarray([1.0, 2.0])
        driver.assert_doubles(x, [1, 2])
        verify = (driver.daemon.json, "verify", "var", "--dtype=f32")
        with driver.holding("vkCreateShaderModule", lambda: pool.submit(*verify)) as verifying:
            assert answer((x + x).read_begin()).tolist() == [2, 4]
        assert verifying.result()["devices"][0]["passed"] == 1


def test_a_verification_whose_kernel_cannot_be_built_ends(shimmed):
    driver = shimmed("vulkan")
    with driver.failing("vkCreateShaderModule", -13):  # VK_ERROR_UNKNOWN
        result = driver.daemon.ctl("verify", "matmul", "--dtype=f32", "--json")
    assert json.loads(result.stdout)["devices"][0]["wrong"] == 1


@pytest.mark.parametrize("backend", ["opencl", "vulkan"])
def test_each_kind_of_kernel_survives_its_rehearsal(shimmed, backend):
    driver = shimmed(backend)
    with driver.connect() as dev, driver.connect():
        for ops, dtype in (
            (("take", "sum", "softmax", "matmul"), "f32"),
            (("dequantize", "quantized_matmul"), "q4_k"),
        ):
            (device,) = driver.daemon.json("verify", *ops, f"--dtype={dtype}")["devices"]
            assert device["passed"] == len(ops)
        x = dev.asarray(np.ones((2, 304), "f2"))
        assert (x @ x[0]).tolist() == [304, 304]
        assert gpud.apply("copy", x[:, 1:]).tolist() == [[1] * 303] * 2


def test_a_session_that_waits_for_a_kernel_can_cancel_or_leave(shimmed):
    driver = shimmed("vulkan")
    with driver.connect() as dev:
        x = dev.asarray([1.0, 2.0])
        with driver.holding("vkCreateShaderModule", lambda: (x * x).read_begin()) as waiting:
            with driver.connect() as leaving:
                (-leaving.asarray([1.0])).read_begin()
            dev.cancel()
            with pytest.raises(gpud.CancelledError):
                answer(waiting)
        assert (x * x).tolist() == [1, 4]


def test_a_compiler_that_hangs_for_good_has_its_worker_replaced(shimmed):
    driver = shimmed("vulkan", "--hang-timeout=3")
    with driver.connect() as dev:
        x = dev.asarray([1.0])
        with driver.holding("vkCreateShaderModule", lambda: (x * x).read_begin()):
            driver.daemon.wait_for("its worker made no progress")


def test_a_first_launch_that_hangs_costs_only_its_request(shimmed):
    driver = shimmed("vulkan", "--hang-timeout=8")
    with driver.connect() as dev, driver.connect() as other:
        x, kept = dev.asarray([1.0]), other.asarray([2.0])
        other.sync()
        dev.sync()
        with (
            driver.holding("vkQueueSubmit", lambda: (x * x).read_begin()) as waiting,
            pytest.raises(gpud.InternalError, match="hung"),
        ):
            waiting.wait()
        assert kept.tolist() == [2]


@pytest.mark.parametrize(
    ("backend", "function", "status"),
    [
        ("opencl", "clCreateBuffer", -5),  # CL_OUT_OF_RESOURCES
        ("opencl", "clEnqueueWriteBuffer", -5),
        ("opencl", "clEnqueueWriteBuffer", -14),  # the write's own event failed
        ("opencl", "clEnqueueReadBuffer", -5),
        ("opencl", "clEnqueueNDRangeKernel", -4),  # CL_MEM_OBJECT_ALLOCATION_FAILURE
        ("opencl", "clBuildProgram", -6),  # CL_OUT_OF_HOST_MEMORY
        ("vulkan", "vkAllocateMemory", -10),  # VK_ERROR_TOO_MANY_OBJECTS
        ("vulkan", "vkAllocateDescriptorSets", -1000069000),  # VK_ERROR_OUT_OF_POOL_MEMORY
        ("cuda", "nvrtcCompileProgram", 1),  # NVRTC_ERROR_OUT_OF_MEMORY
        ("cuda", "cublasLtMatmulAlgoGetHeuristic", 1),  # CUBLAS_STATUS_NOT_INITIALIZED
    ],
)
def test_a_lack_of_memory_costs_only_its_request(shimmed, backend, function, status):
    driver = shimmed(backend)

    def compute(x):
        return (x @ x if function.startswith("cublas") else x + x).numpy()

    with driver.connect() as dev, driver.connect() as other:
        kept = other.asarray([1.0, 2.0])
        other.sync()
        with driver.failing(function, status), pytest.raises(gpud.OutOfMemoryError):
            compute(dev.asarray(np.ones((600, 600), "f4")))
        driver.assert_doubles(kept, [1, 2])
        driver.assert_doubles(dev.asarray([3.0, 4.0]), [3, 4])


def test_a_submission_that_lacks_memory_is_made_again(shimmed):
    driver = shimmed("vulkan")
    with driver.connect() as dev, driver.failing("vkQueueSubmit", -2, calls=3):
        driver.assert_doubles(dev.asarray([1.0, 2.0]), [1, 2])


def test_queued_work_that_lacked_memory_is_never_taken_for_done(shimmed):
    driver = shimmed("opencl")
    with driver.connect() as dev:
        dev.sync()
        with driver.failing("clFinish", -4, calls=1), pytest.raises(gpud.StateLostError):
            dev.sync()


@pytest.mark.parametrize("limit", ["groups_of_128", "groups_of_32", "local_memory_for_128"])
def test_a_kernel_is_built_again_within_its_own_limits(shimmed, limit):
    values = np.random.default_rng(0).integers(-3, 4, (70, 1000)).astype("f4")
    weights = np.exp(values)
    with shimmed("opencl", MOCK_OPENCL=limit).connect() as dev:
        x = dev.asarray(values)
        for _ in range(2):
            compilations = dev.counter("compilations")
            softmax = gpud.softmax(x).numpy()
            np.testing.assert_allclose(softmax, weights / weights.sum(1, keepdims=True), rtol=1e-5)
            np.testing.assert_array_equal((x @ x.mT).numpy(), values @ values.T)
        assert dev.counter("compilations") == compilations


def test_a_cuda_kernel_keeps_to_its_own_block_size(shimmed):
    driver = shimmed("cuda")
    with driver.connect() as dev:
        gpud.sum(dev.asarray([1.0] * 99)).item()  # the card refuses a block of the usual size
        assert dev.counter("compilations") == 2


ONLY_32_BITS, ALL, NONE = range(3)  # VkShaderFloatControlsIndependence


@pytest.mark.parametrize(
    ("independence", "lacking", "widths"),
    [
        (ALL, 16, {32, 64}),
        (ONLY_32_BITS, 16, {32}),
        (ONLY_32_BITS, 32, {16, 64}),
        (NONE, 64, set()),
        (NONE, 0, {16, 32, 64}),
    ],
)
def test_float_controls_are_requested_as_far_as_offered(shimmed, independence, lacking, widths):
    driver = shimmed("vulkan", MOCK_FLOAT_CONTROLS=f"{independence} {lacking}")
    with driver.connect() as dev:
        driver.assert_doubles(dev.asarray([-np.inf, 1]), [-np.inf, 1])

    def asked(mode):
        return set(map(int, re.findall(rf"execution mode {mode} (\d+)", driver.daemon.log())))

    denorm_preserve, signed_zero_inf_nan_preserve, rounding_mode_rte = 4459, 4461, 4462
    assert asked(signed_zero_inf_nan_preserve) == {16, 32, 64} - {lacking}
    assert asked(denorm_preserve) == asked(rounding_mode_rte) == widths


def test_no_buffer_is_larger_than_max_buffer_size(shimmed):
    driver = shimmed("vulkan", MOCK_BUFFER_SIZE=str(16 << 20))
    assert driver.daemon.device("vulkan:0")["max_allocation_bytes"] == 16 << 20


KERNELS = Path(__file__).parent / "kernels"


def test_a_users_kernel_gets_copies_where_no_sub_buffer_can_start(shimmed):
    started = shimmed("opencl", "--allow-kernels", MOCK_OPENCL="coarse_alignment")
    with gpud.connect(started.daemon.address, kernels=True) as dev:
        axpy = dev.kernel(KERNELS / "assorted.cl", "axpy")
        expected = np.arange(256, dtype=np.float32)
        x = dev.asarray(expected)
        axpy(x[64:128], x[128:192], 2, 32, grid=64)
        axpy(x[192:], x[192:], 1, 64, grid=64)
        expected[64:96] += 2 * expected[128:160]
        expected[192:] *= 2
        np.testing.assert_array_equal(x.numpy(), expected)


def test_nvrtc_tells_what_a_users_kernel_takes(shimmed):
    with gpud.connect(shimmed("cuda", "--allow-kernels").daemon.address, kernels=True) as dev:
        axpy = dev.kernel(KERNELS / "assorted.cu", "axpy")
        assert [one[1:] for one in axpy.parameters] == [
            (True, True, gpud.float32),
            (True, False, gpud.float32),
            (False, False, gpud.float32),
            (False, False, gpud.uint32),
        ]
        x = dev.zeros(1024)
        axpy(x, x, 1, 1024, grid=1024)
        dev.sync()  # the card launches no group of over 128
        with pytest.raises(gpud.UnsupportedError, match="128 threads in a group"):
            axpy(x, x, 1, 1024, grid=1024, group=256)

        halves = dev.kernel(KERNELS / "typed.cu", "tools::halves<2>")
        assert [one.dtype for one in halves.parameters] == [gpud.float16, None, gpud.int64]
        with pytest.raises(gpud.UnsupportedError, match="argument 2 is of type Pair"):
            dev.kernel(KERNELS / "typed.cu", "by_value")
