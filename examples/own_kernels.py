"""Runs the kernels in kernels/ on each device that takes their language, beside gpud's own ops.

python examples/own_kernels.py [ADDRESS] [SIDE]
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import gpud

SOURCES = Path(__file__).parent / "kernels"
ENDINGS = {"cuda": ".cu", "opencl": ".cl", "vulkan": ".comp"}


def milliseconds(device: gpud.Device, work: Callable[[], object]) -> float:
    work()  # the first run loads the kernel
    with device.profile() as profile:
        work()
    return 1e3 * sum(launch.seconds for launch in profile.launches)


def show(device: gpud.Device, ending: str, n: int) -> None:
    multiply = device.kernel(SOURCES / f"multiply{ending}")
    matmul = device.kernel(SOURCES / f"matmul{ending}")
    random = np.random.default_rng(0)
    a, b = (device.asarray(random.random((n, n), np.float32)) for _ in range(2))
    c = device.zeros((n, n))

    def report(name: str, own: Callable[[], None], op: Callable[[], gpud.Tensor]) -> None:
        own_time, op_time = milliseconds(device, own), milliseconds(device, op)
        np.testing.assert_allclose(c.numpy(), op().numpy(), rtol=1e-4)
        print(f"{device.info.id}: {name}{ending} takes {own_time:.3f} ms, gpud's {op_time:.3f} ms")

    report("multiply", lambda: multiply(c, a, b, grid=n * n), lambda: a * b)
    report("matmul", lambda: matmul(c, a, b, n, grid=(n, n), group=(16, 16)), lambda: a @ b)


def main(address: str = "local", side: str = "512") -> None:
    for info in gpud.list_devices(address).devices:
        if ending := ENDINGS.get(info.id.split(":")[0]):
            with gpud.connect(address, info.id, kernels=True) as device:
                show(device, ending, int(side))


if __name__ == "__main__":
    main(*sys.argv[1:])
