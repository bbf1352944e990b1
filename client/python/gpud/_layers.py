"""Products, norms and attention."""

from ._calls import apply, as_tensors, present
from ._dtypes import DTypeLike
from ._errors import InvalidError
from ._integers import Integers, integers
from ._tensor import Operand, Tensor

__all__ = [
    "batch_norm",
    "dequantize",
    "einsum",
    "group_norm",
    "indexed_matmul",
    "instance_norm",
    "layer_norm",
    "log_softmax",
    "matmul",
    "quantized_matmul",
    "rms_norm",
    "rotary_embedding",
    "scaled_dot_product_attention",
    "softmax",
    "tensordot",
    "vecdot",
]


def matmul(
    x1: Operand, x2: Operand, /, *, dtype: DTypeLike | None = None, fast: bool = False
) -> Tensor:
    """`dtype` is the type that the sums are stored in. `fast` lets float32 factors be rounded."""
    return apply("matmul", x1, x2, dtype=dtype, fast=fast)


def indexed_matmul(
    x: Operand, indices: Operand, weights: Tensor, /, *, fast: bool = False
) -> Tensor:
    """Each row of x times the transpose of `weights[index]`, which may be quantized."""
    return apply("indexed_matmul", x, indices, weights, fast=fast)


def einsum(equation: str, /, *operands: Operand) -> Tensor:
    """As NumPy's. Of several operands, the pair with the fewest products is multiplied first."""
    return apply(f"einsum:{equation}", *as_tensors(operands))


def quantized_matmul(x: Operand, weight: Tensor, /, *, fast: bool = False) -> Tensor:
    """`x @ dequantize(weight).mT`, in float32. `fast` lets both factors be rounded."""
    return apply("quantized_matmul", x, weight, fast=fast)


def dequantize(x: Tensor, /, *, dtype: DTypeLike | None = None) -> Tensor:
    """The values of the blocks along the last axis, as float32 unless told otherwise."""
    return apply("dequantize", x, dtype=dtype)


def softmax(x: Tensor, /, axis: Integers = -1) -> Tensor:
    return apply("softmax", x, axis=axis)


def log_softmax(x: Tensor, /, axis: Integers = -1) -> Tensor:
    return apply("log_softmax", x, axis=axis)


def layer_norm(
    x: Tensor,
    /,
    normalized_shape: Integers,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises over the last axes, whose extents are `normalized_shape`."""
    axes = _last_axes("layer_norm", x, normalized_shape)
    return apply("layer_norm", x, *_affine(weight, bias), axis=axes, eps=eps)


def rms_norm(
    x: Tensor, /, normalized_shape: Integers, weight: Tensor | None = None, eps: float | None = None
) -> Tensor:
    """As `layer_norm`. The default `eps` is the epsilon of float32, or of float64 for float64."""
    axes = _last_axes("rms_norm", x, normalized_shape)
    return apply("rms_norm", x, *present(weight), axis=axes, eps=eps)


def batch_norm(
    x: Tensor,
    /,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    *,
    eps: float = 1e-5,
) -> Tensor:
    """For inference. Each vector has a value for each channel, which is the second axis."""
    return apply("batch_norm", x, running_mean, running_var, *_affine(weight, bias), eps=eps)


def group_norm(
    x: Tensor,
    /,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Normalises each image's groups of channels. The weight and the bias go by channel."""
    return apply("group_norm", x, *_affine(weight, bias), groups=num_groups, eps=eps)


def instance_norm(
    x: Tensor, /, *, weight: Tensor | None = None, bias: Tensor | None = None, eps: float = 1e-5
) -> Tensor:
    """As `group_norm`, with a group for each channel."""
    return apply("instance_norm", x, *_affine(weight, bias), eps=eps)


def _affine(weight: Tensor | None, bias: Tensor | None) -> list[Operand]:
    if weight is None and bias is not None:
        weight = bias.device.ones(bias.shape, dtype=bias.dtype)
    return present(weight, bias)


def rotary_embedding(
    x: Tensor,
    positions: Operand,
    /,
    frequencies: Tensor | None = None,
    *,
    base: float | None = None,
    interleaved: bool = False,
    rotary_dim: int | None = None,
) -> Tensor:
    """Turns pairs in the first `rotary_dim` elements of the last axis, by default all of them.

    Pair i is (i, i + half), or (2i, 2i + 1) if `interleaved`. Its angle is the position times
    frequencies[i], or else times base ** (-i / half), where `base` is 10000 by default.
    """
    return apply(
        "rotary_embedding",
        x,
        positions if isinstance(positions, Tensor) else x.device.asarray(positions),
        *present(frequencies),
        base=base,
        interleaved=interleaved,
        rotary_dim=rotary_dim,
    )


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Operand | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    offset: int | None = None,
    softcap: float | None = None,
    sinks: Tensor | None = None,
    fast: bool = False,
) -> Tensor:
    """Takes [..., heads, length, width]. A bool mask keeps where it is true; a float one is added.

    With `is_causal`, query i sees keys 0 to i + offset: with a KV cache, `offset` is the number of
    earlier tokens. With `enable_gqa`, key and value may have fewer heads than query. `fast` lets
    float32 operands be rounded. With `softcap`, a scaled product s becomes cap * tanh(s / cap).
    `sinks` broadcast to [..., heads, length], and each is one more score whose value is zero.
    """
    if sinks is not None and attn_mask is None:
        attn_mask = query.device.asarray(True)
    # A recording that asked for these extents could not be replayed with others.
    checked = () if enable_gqa or query.device._is_recording else (query, key, value)
    if len({x.shape[-3] for x in checked if x.ndim > 2} - {1}) > 1:
        raise InvalidError(
            f"scaled_dot_product_attention: {query.shape}, {key.shape} and {value.shape} differ "
            "in their heads; pass enable_gqa=True for grouped queries"
        )
    return apply(
        "scaled_dot_product_attention",
        *present(query, key, value, attn_mask, sinks),
        is_causal=is_causal,
        scale=scale,
        offset=offset,
        softcap=softcap,
        fast=fast,
    )


def _last_axes(op: str, x: Tensor, shape: Integers) -> range:
    extents = tuple(integers(shape))
    if not extents or x.shape[-len(extents) :] != extents:
        raise InvalidError(f"{op}: the shape {x.shape} does not end in {extents}")
    return range(-len(extents), 0)


def vecdot(x1: Operand, x2: Operand, /, *, axis: int = -1) -> Tensor:
    return apply("vecdot", x1, x2, axis=axis)


def tensordot(x1: Operand, x2: Operand, /, *, axes: int | tuple[Integers, Integers] = 2) -> Tensor:
    """Sums products over pairs of axes. A count pairs x1's last with x2's first."""
    if isinstance(axes, int):
        if axes < 0:
            raise InvalidError(f"tensordot: cannot sum over {axes} axes")
        axes = range(-axes, 0), range(axes)
    return apply("tensordot", x1, x2, axis=axes[0], other_axis=axes[1])
