"""One set of arguments for a graph, and what NumPy makes of its lines with them."""

import math
from typing import NamedTuple

import numpy as np
from graphs import names_in

import gpud
import reference as ref

BUFFER_LENGTH = 1 << 14


class Placing(NamedTuple):
    """How an argument lies in memory."""

    buffer: str  # which others may share; nothing is uploaded to "blank"
    layout: str


class Window(NamedTuple):
    buffer: str
    offset: int
    shape: tuple
    strides: tuple

    def of(self, array):
        strides = [stride * array.itemsize for stride in self.strides]
        return np.lib.stride_tricks.as_strided(array[self.offset :], self.shape, strides)


def strides_for(shape, layout):
    """In elements. Also gives the elements that they span."""
    strides, step = [0] * len(shape), 2 if layout == "strided" else 1
    for axis in range(len(shape))[:: 1 if layout == "transposed" else -1]:
        strides[axis] = step
        step *= max(shape[axis], 1) + (layout == "padded")
    return strides, step


class World:
    """`values` are float64. `spoiled` lie in memory as they do, and say which report an error."""

    def __init__(self, numbers, extents, sample, *, overlaps):
        self.numbers, self.extents, self.sample, self.overlaps = numbers, extents, sample, overlaps
        self.first_contents, self.used = {}, {}  # by buffer
        self.arguments = {}  # name: a Window, a number, or an upload's array and dtype
        self.values, self.spoiled = {}, {}  # by name or buffer
        self.bad = set()  # the names of arguments that fail their op

    def __str__(self):
        def describe(given):
            return f"{given[1]}{given[0].shape}" if type(given) is tuple else given

        return "\n".join(f"{name}: {describe(given)}" for name, given in self.arguments.items())

    def add_window(self, name, shape, placing):
        buffer, layout = placing
        strides, span = strides_for(shape, layout)
        used = self.used.get(buffer, 0)
        offset = int(self.numbers.choice([0, 0, 1, 4, 8])) + (0 if self.overlaps else used)
        if offset + span > BUFFER_LENGTH:
            raise ValueError("the buffer is full")
        if buffer not in self.used:
            contents = self.sample(BUFFER_LENGTH) * (buffer != "blank")
            self.first_contents[buffer] = contents.astype(np.float32)
            self.values[buffer] = self.first_contents[buffer].astype(np.float64)
            self.spoiled[buffer] = np.zeros(BUFFER_LENGTH, bool)
        self.used[buffer] = max(used, offset + span)
        if layout == "reversed" and shape and shape[-1] > 0:
            offset, strides[-1] = offset + shape[-1] - 1, -1
        window = self.arguments[name] = Window(buffer, offset, shape, tuple(strides))
        self.values[name] = window.of(self.values[buffer])
        self.spoiled[name] = window.of(self.spoiled[buffer])

    def add_number(self, name):
        self.arguments[name] = self.values[name] = float(self.sample(()))

    def add_indices(self, name, shape, extent, dtype, *, are_bad=False):
        if extent == 0 and math.prod(shape) > 0:
            raise ValueError("there is nothing to index")
        good = self.values[name] = self.numbers.integers(-extent, max(extent, 1), shape)
        given = good.astype(dtype)
        if are_bad and given.size > 0:
            outside = [extent, -extent - 1, 2**31 - 1] + [2**32, -(2**32)] * (dtype == "int64")
            given.flat[self.numbers.integers(given.size)] = self.numbers.choice(outside)
            self.bad.add(name)
        self.arguments[name] = (given, dtype)

    def add_weight(self, name, rows, depth, dtype):
        """Its products with vectors are about as large as those."""
        if depth == 0 or rows * depth > 1 << 16 or (dtype[0] == "q" and depth % 32 != 0):
            raise ValueError("no weight has that shape")
        if dtype[0] != "q":
            given = (self.sample((rows, depth)) / math.sqrt(depth)).astype(dtype)
            self.arguments[name], self.values[name] = (given, dtype), given.astype(np.float64)
            return
        blocks = (rows, depth // 32)
        scales = (self.sample((*blocks, 1)) / 8 / math.sqrt(depth)).astype(np.float16)
        levels = self.numbers.integers(-8, 8, (*blocks, 32), np.int8)
        codes = levels if dtype == "q8_0" else (levels[..., :16] + 8) | (levels[..., 16:] + 8) << 4
        given = np.concatenate([scales.view(np.uint8), codes.view(np.uint8)], axis=-1)
        self.arguments[name] = (given.reshape(rows, blocks[1] * given.shape[-1]), dtype)
        self.values[name] = (scales.astype(np.float64) * levels).reshape(rows, depth)

    def evaluate(self, expression):
        return eval(expression, {"f": ref, "zeros": np.zeros} | self.values)

    def fails(self, expression):
        """An op fails as a whole if any element that it reads is spoiled."""
        is_bad = any(f"{name}{end}" in expression for name in self.bad for end in ",]")
        return is_bad or any(self.spoiled[name].any() for name in names_in(expression))

    def define(self, name, expression, *, is_view):
        value = self.evaluate(expression)
        if is_view and np.may_share_memory(value, self.values[names_in(expression)[0]]):
            self.values[name] = value
            self.spoiled[name] = eval(expression, {"f": ref} | self.spoiled)
            return
        self.values[name] = np.array(value, np.float64, order="C")
        self.values[name].flags.writeable = not is_view or np.asarray(value).flags.writeable
        self.spoiled[name] = np.full(
            np.shape(value), np.size(value) and self.fails(expression), bool
        )

    def write(self, target, operator, source, *, scatters):
        # NumPy does not notice every overlap of a source with its target.
        exec(f"{target} {operator} f.array({source}, 'f8')", {"f": ref} | self.values)
        if scatters:  # index_copy reads and writes all of its tensor
            self.spoiled[names_in(target)[0]][...] = self.fails(f"{target} {source}")
        else:
            spoiled = eval(target, dict(self.spoiled))
            spoiled[...] = self.fails(source) or (operator != "=" and spoiled.any())

    def upload(self, device, names):
        """The buffers, and the arguments of those names."""
        buffers = {
            buffer: device.zeros(used)
            if buffer == "blank"
            else device.asarray(self.first_contents[buffer][:used])
            for buffer, used in self.used.items()
        }

        def argument(given):
            if isinstance(given, Window):
                buffer, offset, shape, strides = given
                return gpud.as_strided(buffers[buffer], shape, strides, offset)
            return given if isinstance(given, float) else device.asarray(given[0], dtype=given[1])

        return buffers, {name: argument(self.arguments[name]) for name in names}
