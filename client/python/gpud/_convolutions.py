"""Convolutions. x is [batch, channels] and its spatial axes, or lacks the batch.

A window's arguments have one value, or one for each spatial axis.
"""

from typing import Literal, Protocol

from ._calls import apply, choice_of, present
from ._errors import InvalidError
from ._integers import Integers, integers
from ._manipulation import pad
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
            sides = zip(
                *_by_side(op, weight, padding, stride, dilation),
                x.shape[::-1],
                weight.shape[::-1],
                strict=False,
            )
            widths = []
            for width, step, spacing, length, taps in sides:
                if width < 0 or step < 1:
                    raise InvalidError(f"{op}: cannot pad by {width} for a stride of {step}")
                lacking = max((taps - 1) * spacing - (length - 1) % step, 0) if same else 2 * width
                widths += [lacking // 2, lacking - lacking // 2]
            x, same, padding = pad(x, widths, padding_mode), False, 0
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


def _by_side(op: str, weight: Tensor, *arguments: Integers) -> list[list[int]]:
    """From the last side to the first."""
    sides = weight.ndim - 2
    lists = [list(integers(argument)) for argument in arguments]
    if any(len(values) not in (1, sides) for values in lists):
        raise InvalidError(f"{op}: a window's arguments have one value or {sides}")
    return [values * sides if len(values) == 1 else values[::-1] for values in lists]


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
