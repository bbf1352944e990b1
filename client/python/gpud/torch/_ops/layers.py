"""Products, norms and attention."""

from collections.abc import Sequence
from functools import partial

from ..._tensor import Tensor
from .call import Call, Number, cast, require, translates, widened


@translates("mm bmm mv dot")
def matmul(call: Call, a: Tensor, b: Tensor) -> Tensor:
    return call("matmul", a, b)


@translates("addmm baddbmm")
def addmm(
    call: Call, bias: Tensor, a: Tensor, b: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """With a beta of 0, a NaN in the bias does not count."""
    if alpha == beta == 1:
        return call("matmul", a, b) + bias
    dtype = widened(call.dtype)
    product = call("multiply", call("matmul", a, b, dtype=dtype), cast(alpha, dtype))
    return call("add", product, cast(bias, dtype) * cast(beta, dtype)) if beta else product


def _softmax(op: str, call: Call, x: Tensor, dim: int, _half_to_float: bool) -> Tensor:
    x = cast(x, call.dtype)
    return call(op, x, axis=dim) if x.ndim else call(op, x.reshape(1)).reshape(())


translates("_softmax")(partial(_softmax, "softmax"))
translates("_log_softmax")(partial(_softmax, "log_softmax"))


def _affine(call: Call, weight: Tensor | None, bias: Tensor | None) -> list[Tensor | None]:
    """gpud takes a bias only after a weight."""
    if weight is None and bias is not None:
        weight = call.full(bias.shape, 1, bias.dtype)
    return [weight, bias]


@translates("native_layer_norm")
def layer_norm(
    call: Call,
    x: Tensor,
    shape: Sequence[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> list[Tensor]:
    axes = list(range(-len(shape), 0))
    results = [call("layer_norm", x, *_affine(call, weight, bias), axis=axes, eps=eps)]
    if call.needs(1) or call.needs(2):
        x = cast(x, widened(x.dtype))
        mean, variance = (call(op, x, axis=axes, keepdims=True) for op in ("mean", "var"))
        results += [mean, call("rsqrt", variance + eps)]
    return results


@translates("_native_batch_norm_legit_no_training")
def batch_norm(
    call: Call,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    _momentum: float,
    eps: float,
) -> Tensor:
    return call("batch_norm", x, mean, variance, *_affine(call, weight, bias), eps=eps)


@translates("native_group_norm")
def group_norm(
    call: Call,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    _batch: int,
    _channels: int,
    _pixels: int,
    groups: int,
    eps: float,
) -> Tensor:
    return call("group_norm", x, *_affine(call, weight, bias), groups=groups, eps=eps)


@translates("_scaled_dot_product_flash_attention_for_cpu")
def attention(
    call: Call,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout: float = 0,
    is_causal: bool = False,
    *,
    attn_mask: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    require(dropout == 0, "it has dropout")
    inputs = query, key, value, attn_mask
    return call("scaled_dot_product_attention", *inputs, is_causal=is_causal, scale=scale)
