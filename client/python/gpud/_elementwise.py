"""Element-wise ops. Inputs broadcast, and may be numbers or NumPy arrays."""

from collections.abc import Callable
from typing import Literal

from ._calls import apply
from ._device import Device
from ._dtypes import DTypeLike
from ._errors import InvalidError
from ._tensor import Operand, Tensor

__all__ = [
    "abs",
    "acos",
    "acosh",
    "add",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "ceil",
    "celu",
    "clip",
    "conj",
    "copy",
    "copysign",
    "cos",
    "cosh",
    "divide",
    "elu",
    "equal",
    "erf",
    "exp",
    "expm1",
    "floor",
    "floor_divide",
    "gelu",
    "glu",
    "greater",
    "greater_equal",
    "hardsigmoid",
    "hardswish",
    "hypot",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "leaky_relu",
    "less",
    "less_equal",
    "log",
    "log1p",
    "log2",
    "log10",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsigmoid",
    "maximum",
    "minimum",
    "mish",
    "multiply",
    "negative",
    "nextafter",
    "not_equal",
    "positive",
    "pow",
    "prelu",
    "real",
    "reciprocal",
    "relu",
    "relu6",
    "remainder",
    "round",
    "rsqrt",
    "selu",
    "sigmoid",
    "sign",
    "signbit",
    "silu",
    "sin",
    "sinh",
    "softplus",
    "softsign",
    "sqrt",
    "square",
    "subtract",
    "tan",
    "tanh",
    "trunc",
    "where",
]


def _describe(function: Callable[..., Tensor], op: str) -> None:
    function.__name__ = function.__qualname__ = op
    function.__doc__ = f"The element-wise op `{op}`; see docs/operations.md."


def _unary(op: str) -> Callable[[Tensor], Tensor]:
    def function(x: Tensor, /) -> Tensor:
        return apply(op, x)

    _describe(function, op)
    return function


def _binary(op: str) -> Callable[[Operand, Operand], Tensor]:
    def function(x1: Operand, x2: Operand, /) -> Tensor:
        return apply(op, x1, x2)

    _describe(function, op)
    return function


copy = _unary("copy")
negative = _unary("negative")
abs = _unary("abs")
sign = _unary("sign")
floor = _unary("floor")
ceil = _unary("ceil")
round = _unary("round")
relu = _unary("relu")
sqrt = _unary("sqrt")
rsqrt = _unary("rsqrt")
exp = _unary("exp")
expm1 = _unary("expm1")
log = _unary("log")
log1p = _unary("log1p")
sin = _unary("sin")
cos = _unary("cos")
tanh = _unary("tanh")
erf = _unary("erf")
sigmoid = _unary("sigmoid")
silu = _unary("silu")
isnan = _unary("isnan")
isfinite = _unary("isfinite")
logical_not = _unary("logical_not")
acos = _unary("acos")
acosh = _unary("acosh")
asin = _unary("asin")
asinh = _unary("asinh")
atan = _unary("atan")
atanh = _unary("atanh")
bitwise_invert = _unary("bitwise_invert")
cosh = _unary("cosh")
hardsigmoid = _unary("hardsigmoid")
hardswish = _unary("hardswish")
isinf = _unary("isinf")
log10 = _unary("log10")
log2 = _unary("log2")
mish = _unary("mish")
reciprocal = _unary("reciprocal")
signbit = _unary("signbit")
sinh = _unary("sinh")
softplus = _unary("softplus")
softsign = _unary("softsign")
selu = _unary("selu")
relu6 = _unary("relu6")
logsigmoid = _unary("logsigmoid")
square = _unary("square")
tan = _unary("tan")
trunc = _unary("trunc")

# No dtype is complex.
positive = conj = copy

add = _binary("add")
subtract = _binary("subtract")
multiply = _binary("multiply")
divide = _binary("divide")
floor_divide = _binary("floor_divide")
remainder = _binary("remainder")
pow = _binary("pow")
minimum = _binary("minimum")
maximum = _binary("maximum")
equal = _binary("equal")
not_equal = _binary("not_equal")
less = _binary("less")
less_equal = _binary("less_equal")
greater = _binary("greater")
greater_equal = _binary("greater_equal")
logical_and = _binary("logical_and")
logical_or = _binary("logical_or")
logical_xor = _binary("logical_xor")
atan2 = _binary("atan2")
bitwise_and = _binary("bitwise_and")
bitwise_left_shift = _binary("bitwise_left_shift")
bitwise_or = _binary("bitwise_or")
bitwise_right_shift = _binary("bitwise_right_shift")
bitwise_xor = _binary("bitwise_xor")
copysign = _binary("copysign")
hypot = _binary("hypot")
logaddexp = _binary("logaddexp")
nextafter = _binary("nextafter")


def real(x: Tensor, /) -> Tensor:
    return x


def imag(x: Tensor, /) -> Tensor:
    return x.device.zeros(x.shape, dtype=x.dtype)


def astype(
    x: Tensor, dtype: DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Tensor:
    """With `copy` off, a tensor that has the dtype and the device already is returned as it is."""
    return x.astype(dtype, copy=copy).to_device(device or x.device)


def elu(x: Tensor, /, alpha: float = 1.0) -> Tensor:
    return apply("elu", x, alpha=alpha)


def celu(x: Tensor, /, alpha: float = 1.0) -> Tensor:
    return apply("celu", x, alpha=alpha)


def prelu(x: Tensor, /, weight: Operand) -> Tensor:
    """The weight is one slope, or one for each index of the second axis."""
    return apply("prelu", x, weight)


def glu(x: Tensor, /, axis: int = -1) -> Tensor:
    """The first half of the axis, times the sigmoid of the second."""
    return apply("glu", x, axis=axis)


def leaky_relu(x: Tensor, /, negative_slope: float = 0.01) -> Tensor:
    return apply("leaky_relu", x, negative_slope=negative_slope)


def clip(x: Tensor, /, min: Operand | None = None, max: Operand | None = None) -> Tensor:
    """A bound that is None does not apply."""
    if min is None:
        return copy(x) if max is None else minimum(x, max)
    return maximum(x, min) if max is None else apply("clip", x, min, max)


def gelu(x: Tensor, /, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    if approximate not in ("none", "tanh"):
        raise InvalidError(f"gelu: approximate is 'none' or 'tanh', not {approximate!r}")
    return apply("gelu_tanh" if approximate == "tanh" else "gelu", x)


def where(condition: Operand, x1: Operand, x2: Operand, /) -> Tensor:
    """x1 where the condition is not zero, and x2 elsewhere."""
    return apply("where", condition, x1, x2)
