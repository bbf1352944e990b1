"""Arithmetic, comparisons and activations, with PyTorch's promotion."""

from functools import partial

from ..._dtypes import FLOATS, DType
from ..._tensor import Tensor
from .call import Call, Number, Value, cast, translates, widened

_SAME_NAMES = """abs acos acosh asin asinh atan atan2 atanh ceil cos cosh erf exp expm1 floor
    hardsigmoid hardswish hypot log log10 log1p log2 logaddexp maximum minimum mish nextafter
    reciprocal relu round rsqrt sigmoid silu sin sinh sqrt tan tanh trunc"""
_ON_PROMOTED = {name: name for name in _SAME_NAMES.split()} | {
    "neg": "negative",
    "mul.Tensor mul.Scalar": "multiply",
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor": "remainder",
    "pow.Tensor_Tensor pow.Scalar": "pow",
    "copysign.Tensor copysign.Scalar": "copysign",
    "__lshift__.Tensor __lshift__.Scalar": "bitwise_left_shift",
    "__rshift__.Tensor __rshift__.Scalar": "bitwise_right_shift",
}
_BITWISE = "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift"
_ON_ANY_DTYPE = "isinf isnan logical_and logical_not logical_or logical_xor signbit"
_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}


def _on_promoted(op: str, call: Call, *values: Value) -> Tensor:
    return call(op, *call.promoted(*values))


def _as_given(op: str, call: Call, *values: Tensor) -> Tensor:
    return call(op, *values)


def _compare(op: str, call: Call, a: Value, b: Value) -> Tensor:
    dtype = call.common_dtype
    return call(op, cast(a, dtype), cast(b, dtype))


for _names, _op in _ON_PROMOTED.items():
    translates(_names)(partial(_on_promoted, _op))
for _op in _BITWISE.split():
    translates(f"{_op}.Tensor {_op}.Scalar {_op}.Tensor_Scalar {_op}.Scalar_Tensor")(
        partial(_on_promoted, _op)
    )
for _op in _ON_ANY_DTYPE.split():
    translates(_op)(partial(_as_given, _op))
for _name, _op in _COMPARISONS.items():
    translates(f"{_name}.Tensor {_name}.Scalar")(partial(_compare, _op))
translates("bitwise_not")(partial(_as_given, "bitwise_invert"))


def _add_scaled(op: str, call: Call, a: Value, b: Value, alpha: Number = 1) -> Tensor:
    if alpha == 1:
        return call(op, *call.promoted(a, b))
    a, b, scale = call.promoted(a, b, alpha)
    return call(op, a, b * scale)


translates("add.Tensor add.Scalar")(partial(_add_scaled, "add"))
translates("sub.Tensor sub.Scalar")(partial(_add_scaled, "subtract"))


@translates("floor_divide")
def floor_divide(call: Call, a: Value, b: Value) -> Tensor:
    """With an infinity, PyTorch's agrees with the remainder, and gpud's with the quotient."""
    x, y = call.promoted(a, b)
    quotient = call("floor_divide", x, y)
    if call.dtype not in FLOATS:
        return quotient
    rest = call("remainder", x, y)
    quotient = call("where", call("isinf", rest), -1, quotient)
    return call("where", call("isnan", rest) & (y != 0), rest, quotient)


@translates("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode")
def divide(call: Call, a: Value, b: Value, *, rounding_mode: str | None = None) -> Tensor:
    if rounding_mode == "floor":
        return floor_divide(call, a, b)
    x, y = call.promoted(a, b)
    if rounding_mode is None:
        return call("divide", x, y)
    if call.dtype in FLOATS:
        return call("trunc", call("divide", x, y))
    return call("floor_divide", x - fmod(call, x, y), y)


@translates("fmod.Tensor fmod.Scalar")
def fmod(call: Call, a: Value, b: Value) -> Tensor:
    """The remainder with the dividend's sign."""
    x, y = call.promoted(a, b)
    if call.dtype in FLOATS:
        return call("copysign", call("remainder", abs(x), abs(y)), x)
    rest = call("remainder", x, y)
    return call("where", (rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


@translates("pow.Tensor_Scalar")
def power(call: Call, base: Tensor, exponent: Number) -> Tensor:
    """PyTorch treats these exponents apart too, which shows at -0.0 and -inf."""
    x, y = call.promoted(base, exponent)
    if y in (2, 3):
        return x * x if y == 2 else x * x * x  # type: ignore[no-any-return]
    if y in (0.5, -0.5):
        return call("sqrt" if y > 0 else "rsqrt", x)
    return call("pow", x, y)


@translates("exp2")
def exp2(call: Call, x: Tensor) -> Tensor:
    return call("pow", *call.promoted(2, x))


@translates("round.decimals")
def round_decimals(call: Call, x: Tensor, *, decimals: int) -> Tensor:
    y, scale = call.promoted(x, 10 ** abs(decimals))
    if decimals < 0:
        return call("multiply", call("round", y / scale), scale)
    return call("divide", call("round", y * scale), scale)


@translates("sign")
def sign(call: Call, x: Tensor) -> Tensor:
    """That of NaN is 0."""
    return x if x.dtype is DType.bool else call("where", x != x, 0, call("sign", x))


@translates("clamp clamp.Tensor")
def clamp(call: Call, x: Tensor, least: Value | None = None, most: Value | None = None) -> Tensor:
    x = cast(x, DType.uint8 if call.dtype is DType.bool else call.dtype)
    for op, bound in (("maximum", least), ("minimum", most)):
        if bound is not None:
            x = call(op, x, cast(bound, x.dtype))
    return x


@translates("hardtanh")
def hardtanh(call: Call, x: Tensor, least: Number = -1, most: Number = 1) -> Tensor:
    return clamp(call, x, least, most)


@translates("where.self")
def where(call: Call, condition: Tensor, a: Tensor, b: Tensor) -> Tensor:
    return call("where", condition, cast(a, call.dtype), cast(b, call.dtype))


@translates("gelu")
def gelu(call: Call, x: Tensor, *, approximate: str = "none") -> Tensor:
    return call("gelu_tanh" if approximate == "tanh" else "gelu", x)


@translates("leaky_relu")
def leaky_relu(call: Call, x: Tensor, slope: float = 0.01) -> Tensor:
    return call("leaky_relu", x, negative_slope=slope)


@translates("elu")
def elu(call: Call, x: Tensor, alpha: float = 1, scale: float = 1, inner: float = 1) -> Tensor:
    x = cast(x, widened(x.dtype))
    return call("where", x > 0, x * scale, call("expm1", x * inner) * (alpha * scale))


@translates("fmax")
def fmax(call: Call, a: Tensor, b: Tensor) -> Tensor:
    x, y = call.promoted(a, b)
    return call("where", (x > y) | (y != y), x, y)


@translates("fmin")
def fmin(call: Call, a: Tensor, b: Tensor) -> Tensor:
    x, y = call.promoted(a, b)
    return call("where", (x < y) | (y != y), x, y)
