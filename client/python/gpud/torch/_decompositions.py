"""The ops that PyTorch is to rewrite as simpler ones."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.nn import functional

from ._ops import TRANSLATIONS

aten = torch.ops.aten

# Those that PyTorch can decompose, but leaves out of its table for core ATen.
_BEYOND_CORE = (
    "_native_batch_norm_legit",
    "_native_batch_norm_legit_functional",
    "_batch_norm_with_update_functional",
    "addmv",
    "dist",
    "narrow_copy",
    "native_batch_norm",
    "unbind_copy",
)
_PADDING_MASK = 1  # as the fused encoder layer numbers its kinds of mask


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = dict(core_aten_decompositions())
    table |= get_decompositions([getattr(aten, name) for name in _BEYOND_CORE])
    table[aten._transformer_encoder_layer_fwd.default] = _encoder_layer
    return {op: rewrite for op, rewrite in table.items() if str(op) not in TRANSLATIONS}


def _encoder_layer(
    x: torch.Tensor,
    width: int,
    heads: int,
    qkv_weight: torch.Tensor,
    qkv_bias: torch.Tensor,
    out_weight: torch.Tensor,
    out_bias: torch.Tensor,
    use_gelu: bool,
    norm_first: bool,
    eps: float,
    first_scale: torch.Tensor,
    first_shift: torch.Tensor,
    second_scale: torch.Tensor,
    second_shift: torch.Tensor,
    up_weight: torch.Tensor,
    up_bias: torch.Tensor,
    down_weight: torch.Tensor,
    down_bias: torch.Tensor,
    mask: torch.Tensor | None = None,
    mask_type: int | None = None,
) -> torch.Tensor:
    """What nn.TransformerEncoderLayer calls for inference. It hides where its mask is not zero."""
    if mask is not None:
        mask = mask[:, None, None] if mask_type == _PADDING_MASK else mask
        mask = torch.zeros_like(mask, dtype=x.dtype).masked_fill(mask != 0, -torch.inf)

    def attend(y: torch.Tensor) -> torch.Tensor:
        qkv = functional.linear(y, qkv_weight, qkv_bias).unflatten(-1, (3, heads, -1))
        mixed, _ = aten._scaled_dot_product_flash_attention_for_cpu(
            *qkv.permute(2, 0, 3, 1, 4).unbind(), attn_mask=mask
        )
        return functional.linear(mixed.transpose(1, 2).flatten(2), out_weight, out_bias)

    def feed_forward(y: torch.Tensor) -> torch.Tensor:
        activate = functional.gelu if use_gelu else functional.relu
        hidden = activate(functional.linear(y, up_weight, up_bias))
        return functional.linear(hidden, down_weight, down_bias)

    for block, scale, shift in (
        (attend, first_scale, first_shift),
        (feed_forward, second_scale, second_shift),
    ):
        if norm_first:
            x = x + block(functional.layer_norm(x, [width], scale, shift, eps))
        else:
            x = functional.layer_norm(x + block(x), [width], scale, shift, eps)
    return x
