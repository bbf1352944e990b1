"""Convolutions. x is [batch, channels] and its spatial axes, or lacks the batch.

A window's arguments have one value, or one for each spatial axis.
"""

from typing import Literal, Protocol

from ._calls import apply, choice_of, present
from ._integers import Integers
from ._manipulation import BORDER_OPS
from ._tensor import Tensor

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "overlap_add",
    "stft",
]

_Padding = Integers | Literal["valid", "same"]
_Mode = Literal["zeros", "reflect", "replicate", "circular"]


class _Convolution(Protocol):
    def __call__(
        self,
        x: Tensor,
        /,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Integers = 1,
        padding: _Padding = 0,
        dilation: Integers = 1,
        groups: int = 1,
        *,
        padding_mode: _Mode = "zeros",
        fast: bool = False,
    ) -> Tensor: ...


class _TransposedConvolution(Protocol):
    def __call__(
        self,
        x: Tensor,
        /,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Integers = 1,
        padding: Integers = 0,
        output_padding: Integers = 0,
        groups: int = 1,
        dilation: Integers = 1,
        *,
        fast: bool = False,
    ) -> Tensor: ...


def _convolution(op: str) -> _Convolution:
    def function(
        x: Tensor,
        /,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Integers = 1,
        padding: _Padding = 0,
        dilation: Integers = 1,
        groups: int = 1,
        *,
        padding_mode: _Mode = "zeros",
        fast: bool = False,
    ) -> Tensor:
        """The weight is [outputs, channels / groups] and the window's axes.

        The padding "same" leaves a pixel for each stride, and puts any odd one after.
        """
        same = False
        if isinstance(padding, str):
            same, padding = choice_of(op, padding, {"valid": False, "same": True}), 0
        if padding_mode != "zeros":
            x = apply(
                choice_of(op, padding_mode, BORDER_OPS),
                x,
                kernel_size=weight.shape[2:],
                stride=stride,
                padding=padding,
                dilation=dilation,
                same=same,
            )
            same, padding = False, 0
        return apply(
            op,
            x,
            weight,
            *present(bias),
            stride=stride,
            padding=padding,
            dilation=dilation,
            groups=groups,
            same=same,
            fast=fast,
        )

    function.__name__ = function.__qualname__ = op
    return function


def _transposed_convolution(op: str) -> _TransposedConvolution:
    def function(
        x: Tensor,
        /,
        weight: Tensor,
        bias: Tensor | None = None,
        stride: Integers = 1,
        padding: Integers = 0,
        output_padding: Integers = 0,
        groups: int = 1,
        dilation: Integers = 1,
        *,
        fast: bool = False,
    ) -> Tensor:
        """The weight is [channels, outputs / groups] and the window's axes."""
        return apply(
            op,
            x,
            weight,
            *present(bias),
            stride=stride,
            padding=padding,
            output_padding=output_padding,
            groups=groups,
            dilation=dilation,
            fast=fast,
        )

    function.__name__ = function.__qualname__ = op
    return function


conv1d = _convolution("conv1d")
conv2d = _convolution("conv2d")
conv3d = _convolution("conv3d")
conv_transpose1d = _transposed_convolution("conv_transpose1d")
conv_transpose2d = _transposed_convolution("conv_transpose2d")
conv_transpose3d = _transposed_convolution("conv_transpose3d")


def overlap_add(x: Tensor, /, stride: int) -> Tensor:
    """Sums windows [..., count, length] that start `stride` apart, into one signal."""
    return apply("overlap_add", x, stride=stride)


def stft(
    x: Tensor,
    /,
    n_fft: int,
    hop_length: int | None = None,
    *,
    window: Tensor | None = None,
    center: bool = True,
) -> Tensor:
    """[..., n_fft // 2 + 1, frames, 2], with the real and the imaginary parts last.

    The default hop is a quarter of `n_fft`. With `center`, the signal is reflected at its ends.
    """
    return apply("stft", x, *present(window), size=n_fft, stride=hop_length, center=center)
