"""NumPy's own functions, on the device. One that is not here raises, and downloads nothing."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import numpy

# This module is imported by the tensor's, before the functions exist.
gpud: Any = importlib.import_module(__package__)

_UFUNC_NAMES = {
    "absolute": "abs",
    "fabs": "abs",
    "power": "pow",
    "rint": "round",
    "conjugate": "conj",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "right_shift": "bitwise_right_shift",
}


def _lacking(function: str) -> TypeError:
    return TypeError(f"gpud cannot run NumPy's {function}; x.numpy() fetches a tensor's values")


def _reciprocal(x: Any) -> Any:
    """NumPy truncates that of an integer, and keeps its dtype."""
    return (
        gpud.where(abs(x) == 1, x, 0) if gpud.isdtype(x.dtype, "integral") else gpud.reciprocal(x)
    )


def call_ufunc(
    ufunc: numpy.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]
) -> Any:
    name = _UFUNC_NAMES.get(ufunc.__name__, ufunc.__name__.replace("arc", "a", 1))
    (out,) = options.pop("out", (None,))[:1]
    is_ours = method == "__call__" and name in gpud.__all__ and not options
    if not is_ours or not isinstance(out, gpud.Tensor | None):
        called = ufunc.__name__ + ("" if method == "__call__" else f".{method}")
        raise _lacking(called + (" with those options" if options or out is not None else ""))
    result = (_reciprocal if name == "reciprocal" else getattr(gpud, name))(*inputs)
    return result if out is None else gpud.apply("copy", result, out=out)


def call_function(function: Callable[..., Any], arguments: Any, options: dict[str, Any]) -> Any:
    ours = FUNCTIONS.get(function.__name__) if function.__module__ == "numpy" else None
    if ours is None:
        raise _lacking(function.__name__)
    return ours(*arguments, **options)


def _in_floats(device: Any, x: Any) -> Any:
    """NumPy takes integers and Python's numbers as float64, which a device may lack."""
    widest = gpud.float64 if gpud.float64 in device.info.dtypes else gpud.float32
    is_float = isinstance(x, gpud.Tensor) and gpud.isdtype(x.dtype, "real floating")
    return x if is_float else device.asarray(x, dtype=widest)


def _unchanged(name: str) -> Callable[..., Any]:
    return lambda *arguments, **options: getattr(gpud, name)(*arguments, **options)


def _reduction(name: str) -> Callable[..., Any]:
    return lambda a, axis=None, *, keepdims=False: getattr(gpud, name)(
        a, axis=axis, keepdims=keepdims
    )


def _typed_reduction(name: str) -> Callable[..., Any]:
    def function(
        a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False, **more: Any
    ) -> Any:
        if "ddof" in more:
            more["correction"] = more.pop("ddof")
        if name in ("sum", "prod"):
            more["dtype"] = dtype
        elif dtype is None:
            a = _in_floats(a.device, a)
        elif gpud.isdtype(dtype, "real floating"):
            a = a.astype(dtype)
        else:
            raise _lacking(f"{name} in an integer dtype")
        return getattr(gpud, name)(a, axis=axis, keepdims=keepdims, **more)

    return function


def _along_axis(name: str, default: int | None) -> Callable[..., Any]:
    """An axis of None flattens the tensor first."""

    def function(a: Any, axis: int | None = default, **more: Any) -> Any:
        more.pop("kind", None)  # of a sort, which is always stable
        if axis is None:
            a, axis = a.ravel(), 0
        return getattr(gpud, name)(a, axis=axis, **more)

    return function


def _running(name: str) -> Callable[..., Any]:
    along_axis = _along_axis(name, None)
    return lambda a, axis=None, dtype=None: along_axis(a, axis, dtype=dtype)


def _like(name: str) -> Callable[..., Any]:
    return lambda a, dtype=None: getattr(gpud, name)(a, dtype=dtype)


def _ravel(a: Any) -> Any:
    is_contiguous = all(stride == 1 for _, stride in gpud._manipulation._runs_of(a))
    return (a if is_contiguous else a.copy()).reshape(a.size)


def _unique(ar: Any) -> Any:
    """NumPy keeps only one NaN, and counting them costs a second round trip."""
    values = gpud.unique_values(ar)
    has_floats = gpud.isdtype(ar.dtype, "real floating")
    nans = int(gpud.count_nonzero(gpud.isnan(values))) if has_floats else 0
    return values[: len(values) - max(nans - 1, 0)]


def _round(a: Any, decimals: int = 0) -> Any:
    if decimals == 0:
        return gpud.round(a)
    if not gpud.isdtype(a.dtype, "real floating"):
        raise _lacking("round of integers to other places")
    scale = 10.0 ** abs(decimals)
    return gpud.round(a * scale) / scale if decimals > 0 else gpud.round(a / scale) * scale


def _take(a: Any, indices: Any, axis: int | None = None) -> Any:
    return gpud.take(a.ravel() if axis is None else a, indices, axis=axis)


def _squeeze(a: Any, axis: Any = None) -> Any:
    ones = [each for each, extent in enumerate(a.shape) if extent == 1]
    return gpud.squeeze(a, ones if axis is None else axis)


def _transpose(a: Any, axes: Any = None) -> Any:
    return gpud.permute_dims(a, range(a.ndim)[::-1] if axes is None else axes)


def _swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    axes = list(range(a.ndim))
    axes[axis1], axes[axis2] = axes[axis2], axes[axis1]
    return gpud.permute_dims(a, axes)


def _dot(a: Any, b: Any) -> Any:
    if numpy.ndim(a) == 0 or numpy.ndim(b) == 0:
        return gpud.multiply(a, b)
    return gpud.tensordot(a, b, axes=([-1], [max(numpy.ndim(b) - 2, 0)]))


def _isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    device = (a if isinstance(a, gpud.Tensor) else b).device
    a, b = (_in_floats(device, one) for one in (a, b))
    close = (a == b) | ((abs(a - b) <= atol + rtol * abs(b)) & gpud.isfinite(b))
    return close | (gpud.isnan(a) & gpud.isnan(b)) if equal_nan else close


def _array_equal(a1: Any, a2: Any) -> bool:
    return numpy.shape(a1) == numpy.shape(a2) and bool(gpud.all(gpud.equal(a1, a2)))


# fmt: off
_UNCHANGED = (
    "broadcast_arrays", "broadcast_to", "copy", "expand_dims", "full_like", "imag",
    "matrix_transpose", "meshgrid", "moveaxis", "nonzero", "real", "reshape",
    "result_type", "tile", "unique_all", "unique_counts", "unique_inverse",
    "unique_values", "unstack", "cumulative_sum", "cumulative_prod",
)
# fmt: on

# By NumPy's names, and with its signatures.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _unchanged(name) for name in _UNCHANGED},
    **{
        name: _reduction(name)
        for name in ("min", "max", "argmin", "argmax", "any", "all", "count_nonzero")
    },
    **{name: _typed_reduction(name) for name in ("sum", "prod", "mean", "var", "std")},
    **{name: _like(name) for name in ("empty_like", "ones_like", "zeros_like")},
    "round": _round,
    "amin": _reduction("min"),
    "amax": _reduction("max"),
    "cumsum": _running("cumulative_sum"),
    "cumprod": _running("cumulative_prod"),
    "sort": _along_axis("sort", -1),
    "argsort": _along_axis("argsort", -1),
    "unique": _unique,
    "take": _take,
    "squeeze": _squeeze,
    "transpose": _transpose,
    "swapaxes": _swapaxes,
    "dot": _dot,
    "isclose": _isclose,
    "array_equal": _array_equal,
    "allclose": lambda *arguments, **options: bool(gpud.all(_isclose(*arguments, **options))),
    "shape": lambda a: a.shape,
    "ndim": lambda a: a.ndim,
    "size": lambda a, axis=None: a.size if axis is None else a.shape[axis],
    "ptp": lambda a, axis=None, *, keepdims=False: (
        a.max(axis, keepdims=keepdims) - a.min(axis, keepdims=keepdims)
    ),
    "ravel": _ravel,
    "where": lambda condition, *choices: (
        gpud.where(condition, *choices) if choices else gpud.nonzero(condition)
    ),
    "clip": lambda a, a_min=None, a_max=None, **more: gpud.clip(
        a, **{"min": a_min, "max": a_max} | more
    ),
    "concatenate": lambda arrays, axis=0: gpud.concat(arrays, axis=axis),
    "stack": lambda arrays, axis=0: gpud.stack(arrays, axis=axis),
    "flip": lambda m, axis=None: gpud.flip(m, axis=axis),
    "roll": lambda a, shift, axis=None: gpud.roll(a, shift, axis=axis),
    "repeat": lambda a, repeats, axis=None: gpud.repeat(a, repeats, axis=axis),
    "diff": lambda a, n=1, axis=-1, **more: gpud.diff(a, n=n, axis=axis, **more),
    "tril": lambda m, k=0: gpud.tril(m, k=k),
    "triu": lambda m, k=0: gpud.triu(m, k=k),
    "einsum": lambda subscripts, *operands, optimize=False: gpud.einsum(subscripts, *operands),
    "tensordot": lambda a, b, axes=2: gpud.tensordot(a, b, axes=axes),
    "take_along_axis": lambda arr, indices, axis=-1: gpud.take_along_axis(arr, indices, axis=axis),
    "searchsorted": lambda a, v, side="left", sorter=None: gpud.searchsorted(
        a, v, side=side, sorter=sorter
    ),
}
