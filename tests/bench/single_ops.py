"""Kernels on resident tensors, timed from the client. A GPU's baselines need PyTorch with CUDA."""

import math

import camera_frames
import compiled_models
import cpu_arrays
import everyday
import libraries
import numpy
import workloads
from measuring import Contender, Row, race, target_for

import gpud

NAMES = {gpud.float32: "f32", gpud.float16: "f16", gpud.bfloat16: "bf16"}


def timed(ours, *baselines, rest=0.0):
    seconds = race(ours, *baselines, rest=rest)
    ours.verify()
    return seconds


def ratio(work, device, name, target, ours, theirs, unit):
    """The rates are in 10^12 a second."""
    figure = f"{{:.3g}} {unit}".format
    return Row(
        work, device.info.id, figure(ours), f"{name}, {figure(theirs)}", ours / theirs, target
    )


def in_torch(function, *shapes, dtype="float32"):
    import torch

    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    inputs = [torch.randn(shape, device="cuda", dtype=getattr(torch, dtype)) for shape in shapes]
    return Contender(lambda: function(torch, *inputs), torch.cuda.synchronize)


def square_matmuls(device):
    for dtype, targets in ((gpud.float32, (0.98, 0.80, 0.75)), (gpud.float16, (0.98, 0.55, 0.40))):
        for side in (4096, 8192):
            work, flops, shape = f"{NAMES[dtype]} matmul, {side}³", 2e-12 * side**3, (side, side)
            cublas = in_torch(lambda _, a, b: a @ b, shape, shape, dtype=dtype.name)
            baselines = {"cuBLAS": (cublas, target_for(device.info.id, *targets))}
            if dtype is gpud.float32 and device.info.id.startswith("opencl"):
                a = numpy.resize(workloads.host_random(), shape)
                baselines["CLBlast"] = (libraries.clblast_matmul(a, a), 1.2)
            ours, *theirs = timed(
                workloads.matmul(device, side, dtype), *(one for one, _ in baselines.values())
            )
            for (name, (_, target)), seconds in zip(baselines.items(), theirs, strict=True):
                yield ratio(work, device, name, target, flops / ours, flops / seconds, "TFLOP/s")


def odd_matmuls(device):
    """The slowest of the four layouts."""
    for dtype in (gpud.float32, gpud.float16):
        for side, even in ((1000, 1024), (4097, 4096)):
            layouts = [
                workloads.matmul(device, side, dtype, which) for which in ("", "A", "B", "AB")
            ]
            theirs, *ours = timed(workloads.matmul(device, even, dtype), *layouts)
            for layout in layouts:
                layout.verify()
            rates = 2e-12 * side**3 / max(ours), 2e-12 * even**3 / theirs
            yield ratio(
                f"{NAMES[dtype]} matmul, {side}³", device, f"{even}³", 0.6, *rates, "TFLOP/s"
            )


def streaming(device):
    gibibyte, shape = 2**30 * 1e-12, (65536, 4096)
    copy = in_torch(lambda _, a, b: a.copy_(b), shape, shape)

    def beside_copy(work, ours, terabytes, *targets):
        seconds, copying = timed(ours, copy)
        rates = terabytes / seconds, 2 * gibibyte / copying
        return ratio(work, device, "copy", target_for(device.info.id, *targets), *rates, "TB/s")

    for name, transposed in (("matrix times vector", False), ("the same, transposed", True)):
        ours = workloads.matvec(device, 16384, transposed)
        yield beside_copy(f"{name}, f16, 16384²", ours, gibibyte / 2, 0.85, 0.80, 0.80)
    x = workloads.random(device, shape)
    chain = workloads.by_rows(
        x, lambda: workloads.chain(gpud, x), lambda y: workloads.chain(numpy, y)
    )
    softmax = workloads.by_rows(x, lambda: gpud.softmax(x, axis=-1), workloads.softmax)
    for name, ours, passes in (
        ("fused chain", chain, 2),
        ("sum", workloads.total(x), 1),
        ("softmax", softmax, 2),
        ("layer_norm", workloads.layer_norm(x), 2),
    ):
        yield beside_copy(f"{name}, 1 GiB", ours, passes * gibibyte, 0.85, 0.85, 0.80)


def quantized(device):
    side, shape = 32768, (65536, 4096)
    copy = in_torch(lambda _, a, b: a.copy_(b), shape, shape)
    for dtype in (gpud.q4_0, gpud.q5_0, gpud.q5_1, gpud.q8_0, gpud.q4_k, gpud.q5_k, gpud.q6_k):
        seconds, copying = timed(workloads.quantized_matvec(device, side, side, dtype), copy)
        size = side * side // dtype.block_length * dtype.itemsize
        rates = 1e-12 * size / seconds, 1e-12 * 2**31 / copying
        yield ratio(f"{dtype} times vector, 32768²", device, "copy", 0.6, *rates, "TB/s")


def block_types(device):
    """Types of few bits are bound by decoding, so these are compared by their weights."""
    shape = (8192 if device.info.id.startswith("cpu") else 131072, 8192)
    usual = workloads.quantized_matvec(device, *shape, gpud.q4_k, fast=True)
    for dtype in gpud.DType:
        if dtype.block_length > 1 and dtype != gpud.q4_k:
            seconds = timed(workloads.quantized_matvec(device, *shape, dtype, fast=True), usual)
            rates = [1e-12 * math.prod(shape) / each for each in seconds]
            work = f"{dtype} times vector, {shape[0]}×{shape[1]}"
            yield ratio(work, device, "q4_k", 0.5, *rates, "T weights/s")


def attention(device):
    shape = (4, 32, 4096, 128)
    flops = 4e-12 * math.prod(shape) * shape[2]
    pytorch = in_torch(
        lambda torch, *inputs: torch.nn.functional.scaled_dot_product_attention(*inputs),
        *[shape] * 3,
        dtype="float16",
    )
    rates = [flops / seconds for seconds in timed(workloads.attention(device, shape), pytorch)]
    target = target_for(device.info.id, 0.50, 0.25, 0.20)
    yield ratio("attention, f16, 4×32×4096×128", device, "PyTorch", target, *rates, "TFLOP/s")


def on_cpu(device):
    side, rest = 4096, 0.3
    a = numpy.resize(workloads.host_random(), (side, side))
    ours = [workloads.matmul(device, side, dtype) for dtype in NAMES]
    *rates, theirs = (
        2e-12 * side**3 / s for s in race(*ours, libraries.openblas_matmul(a, a), rest=rest)
    )
    for name, matmul, rate in zip(NAMES.values(), ours, rates, strict=True):
        matmul.verify()
        target = 0.95 if name == "f32" else 0.8
        yield ratio(
            f"{name} matmul, {side}³", device, "OpenBLAS f32", target, rate, theirs, "TFLOP/s"
        )

    x = device.asarray(a)
    chain = workloads.by_rows(
        x, lambda: workloads.chain(gpud, x), lambda y: workloads.chain(numpy, y)
    )
    seconds = timed(chain, Contender(lambda: workloads.chain(numpy, a)))
    yield ratio(
        "fused chain, 64 MiB", device, "NumPy", 2, *(2e-9 * a.nbytes / s for s in seconds), "GB/s"
    )


GPU_PARTS = {
    "matmul": square_matmuls,
    "odd": odd_matmuls,
    "streaming": streaming,
    "quantized": quantized,
    "types": block_types,
    "attention": attention,
    "everyday": everyday.measure,
    "compiled": compiled_models.measure,
    "frames": camera_frames.measure,
}
CPU_PARTS = {"cpu": on_cpu, "arrays": cpu_arrays.measure, "types": block_types}
