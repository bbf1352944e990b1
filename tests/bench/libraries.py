"""Baselines that have no Python package, called through their C interfaces."""

import ctypes
from ctypes import byref, c_float, c_size_t, c_uint, c_ulong, c_void_p

from measuring import Contender
from programs import PREFIX

ROW_MAJOR, NO_TRANSPOSE = 101, 111


def load(name):
    """The copy that gpud uses: a bundle's, or else the system's."""
    bundled = PREFIX / "lib" / name
    return ctypes.CDLL(str(bundled) if bundled.exists() else name)


def pointer(array):
    return c_void_p(array.ctypes.data)


def check(status):
    if status != 0:
        raise RuntimeError(f"a baseline failed with {status}")


def openblas_matmul(a, b):
    sgemm, c, n = load("libopenblas.so.0").cblas_sgemm, a.copy(), len(a)
    layout = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, n, n, n)
    return Contender(
        lambda: sgemm(*layout, c_float(1), pointer(a), n, pointer(b), n, c_float(0), pointer(c), n)
    )


def clblast_matmul(a, b):
    """On the first GPU of the first OpenCL platform."""
    opencl, sgemm = load("libOpenCL.so.1"), load("libclblast.so.1").CLBlastSgemm
    gpu, copy_host_pointer = c_ulong(4), c_ulong(32)

    def create(function, *arguments):
        function.restype, status = c_void_p, ctypes.c_int()
        handle = c_void_p(function(*arguments, byref(status)))
        check(status.value)
        return handle

    platform, device = c_void_p(), c_void_p()
    check(opencl.clGetPlatformIDs(c_uint(1), byref(platform), None))
    check(opencl.clGetDeviceIDs(platform, gpu, c_uint(1), byref(device), None))
    context = create(opencl.clCreateContext, None, c_uint(1), byref(device), None, None)
    queue = create(opencl.clCreateCommandQueue, context, device, c_ulong(0))
    n, start = c_size_t(len(a)), c_size_t(0)
    first, second, result = (
        (
            create(
                opencl.clCreateBuffer, context, copy_host_pointer, c_size_t(x.nbytes), pointer(x)
            ),
            start,
            n,
        )
        for x in (a, b, a)
    )
    arguments = (
        ROW_MAJOR,
        NO_TRANSPOSE,
        NO_TRANSPOSE,
        n,
        n,
        n,
        c_float(1),
        *first,
        *second,
        c_float(0),
        *result,
    )
    return Contender(
        lambda: check(sgemm(*arguments, byref(queue), None)), lambda: check(opencl.clFinish(queue))
    )
