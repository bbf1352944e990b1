"""Random graphs whose lines hold for several sets of arguments, so that plans are used again.

Tensors are named v0, v1, and so on. Numbers, indices and weights are named a0, a1, and so on.
"""

import contextlib
import re

import numpy as np
from graphs import Graph
from worlds import Placing, World

LAYOUTS = ["dense"] * 6 + ["transposed", "reversed", "strided", "padded"]


class ChangingGraph(Graph):
    """Keeps the random lines that NumPy accepts in every world. Shapes are expressions."""

    def __init__(self, seed, *, with_failures=False):
        super().__init__(seed)
        self.with_failures = with_failures
        self.count = 0
        usual = [self.random.choice(choices) for choices in self.extents]
        self.worlds = [self.new_world(usual, chance) for chance in (0, 0, 0.3, 0.3, 0.8)]
        while not self.values:
            with contextlib.suppress(ValueError):
                self.tensor(self.first_shape())
        length = self.random.randint(3, self.longest)
        while len(self.lines) < length or (with_failures and not self.has_failures()):
            with contextlib.suppress(ValueError, IndexError):
                self.try_a_line(self.pick())
        self.arguments = [
            name for name in self.worlds[0].arguments if re.search(rf"\b{name}\b", str(self.lines))
        ]

    def has_failures(self):
        return any(world.spoiled[name].any() for world in self.worlds for name in self.values)

    def outputs(self):
        return [name for name in super().outputs() if name not in self.worlds[0].arguments]

    def new_world(self, usual, chance_of_change):
        extents = list(usual)
        for which, choices in enumerate(self.extents):
            if self.random.random() < chance_of_change:
                others = [*choices, usual[which] + choices[0], usual[which - 1]]
                extents[which] = self.random.choice(others + [0, 1] * (which == 0))
        world = World(self.numbers, extents, self.sample, overlaps=self.random.random() < 0.4)
        world.values |= dict(zip("lmn", extents, strict=True))
        return world

    def new_name(self, letter="v"):
        self.count += 1
        return f"{letter}{self.count}"

    def choose(self, *choices):
        return self.random.choice(choices)

    def tensor(self, shape):
        name = self.new_name()

        def new_placing():
            return Placing(self.choose("shared", "shared", "blank", *[f"of_{name}"] * 3), layout())

        def layout():
            return self.choose(*LAYOUTS)

        usual = new_placing()
        for world in self.worlds:
            placing = new_placing() if self.random.random() < 0.05 else usual
            world.add_window(name, tuple(world.evaluate(shape)), placing)
        self.values[name] = self.worlds[0].values[name]
        return name

    def number(self):
        name = self.new_name("a")
        for world in self.worlds:
            world.add_number(name)
        return name

    def indices(self, shape, extent, dtypes=("int32", "int64")):
        name, dtype = self.new_name("a"), self.choose(*dtypes)
        for world in self.worlds:
            are_bad = self.with_failures and self.random.random() < 0.3
            world.add_indices(name, *world.evaluate(f"{shape}, {extent}"), dtype, are_bad=are_bad)
        return name

    def partner(self, x):
        """An old value or a new argument that is likely to broadcast to x."""
        shape = self.worlds[0].evaluate(x).shape
        old = self.pick(lambda value: value.shape == shape[len(shape) - value.ndim :])
        if old and self.random.random() < 0.6:
            return old
        return self.tensor(f"{x}.shape[{self.choose(0, 0, -1)}:]")

    def define(self, expression, *, is_view=False):
        name = self.new_name()
        for world in self.worlds:
            with np.errstate(all="ignore"):
                world.define(name, expression, is_view=is_view)
            value = world.values[name]
            if value.ndim > 4 or value.size > 20_000 or not (abs(value) <= self.largest).all():
                raise ValueError("it is too large")
        if self.worlds[0].values[name].size == 0:
            raise ValueError("it would always be empty")
        self.lines.append(f"{name} = {expression}")
        self.values[name] = self.worlds[0].values[name]
        return name

    def write(self, target, operator, source, *, scatters=False):
        for world in self.worlds:
            np.broadcast_to(world.evaluate(source), world.evaluate(target).shape)
            if not world.values[target.partition("[")[0]].flags.writeable:
                raise ValueError("it is a broadcast")
        for world in self.worlds:
            world.write(target, operator, source, scatters=scatters)
        self.lines.append(f"{target} {operator} {source}")

    def try_a_view(self, x):
        shape = self.values[x].shape
        forms = [
            *[f"{x}[{self.subscript(shape)}]"] * 3,
            f"{x}[None]",
            f"f.permute_dims({x}, {self.random.sample(range(len(shape)), len(shape))})",
            f"{x}.reshape({self.choose((-1,), (-1, 2), (2, -1), (-1, 2, 4))})",
            f"f.broadcast_to({x}, {(2, *shape)})",
        ]
        self.define(self.choose(*forms), is_view=True)

    def try_a_write(self, _):
        x = self.choose(*self.values)
        target = f"{x}[{self.subscript(self.values[x].shape)}]"
        y = self.partner(target)
        source = self.choose(y, y, f"{y} + {self.number()}", self.number())
        self.write(target, self.choose("=", "=", "+=", "-="), source)


class ExactChanges(ChangingGraph):
    """Small whole numbers, which float32 sums exactly in any order."""

    extents = ([1, 2, 3, 5, 8], [2, 4, 6, 8], [2, 3, 4, 8, 33])
    longest = 20
    largest = 500
    tolerance = 0

    def sample(self, shape):
        return self.numbers.integers(-3, 4, shape)

    def first_shape(self):
        return self.choose("n,", "l, n", "l, n", "n, l", "n, n", "l, m, n")

    def try_a_line(self, x):
        weights = {
            self.try_a_view: 4,
            self.try_a_write: 4,
            self.try_elementwise: 5,
            self.try_an_axis: 3,
            self.try_a_product: 1,
            self.try_indices: 5 if self.with_failures else 2,
            self.try_again: 1,
            self.try_zeros: 0.5,
        }
        self.random.choices(list(weights), list(weights.values()))[0](x)

    def try_elementwise(self, x):
        forms = ["{0} + {1}", "{0} * {1} - {2}", "f.maximum({0}, -{1})", "{0} * {2}"]
        forms += ["f.where({0} < {1}, {0}, {2})", "f.astype(f.astype({0}, 'int32'), 'float32')"]
        self.define(self.choose(*forms).format(x, self.partner(x), self.number()))

    def try_an_axis(self, x):
        axis = self.choose(-1, *range(self.values[x].ndim))
        if self.values[x].ndim == 0:
            return
        k = self.choose(1, 2, 2)
        forms = [
            [f"f.sum({x}, axis={axis})"],
            [f"{x} - f.sum({x} * {x}, axis={axis}, keepdims=True)"],
            [f"{x} - f.max({x}, axis={axis}, keepdims=True)"],
            [f"f.astype(f.argmin({x}, axis={axis}), 'float32')"],
            [f"f.cumulative_sum({x}, axis={axis})"],
            [f"f.concat([{x}, {x} + 1], axis={axis})"],
            [f"f.topk({x}, {k}).values", f"f.astype(f.topk({x}, {k}).indices, 'float32')"],
        ]
        for expression in self.choose(*forms):
            self.define(expression)

    def try_a_product(self, x):
        y = self.define(f"{x} @ {self.tensor(f'{x}.shape[-1], m')}")
        self.define(self.choose("{} + {}", "f.relu({} - {})").format(y, self.partner(y)))

    def try_indices(self, x):
        axis = self.choose(*range(self.values[x].ndim))
        count = self.choose("1", "3", "l", "l", "300", "254 + l")
        extent = f"{x}.shape[{axis}]"
        if self.random.random() < 0.5:
            indices = self.indices(self.choose(f"({count},)", f"({count},)", "(2, l)"), extent)
            self.define(f"f.take({x}, {indices}, axis={axis})")
            return
        target = f"{x}[{':, ' * axis}{self.indices(f'({count},)', extent)}]"
        source = self.choose(self.tensor(f"{target}.shape"), self.number())
        self.write(target, self.choose("=", "=", "+="), source, scatters=True)

    def try_again(self, _):
        """Equal work is shared, unless something that it reads has been written since."""
        line = self.choose(*self.lines)
        if found := re.fullmatch(r"v\d+ = (.* [-+*@] .*|f\.(sum|take|topk).*)", line):
            self.define(found[1])

    def try_zeros(self, _):
        self.define(f"zeros({self.choose((8,), (4, 8), (3, 2, 4))})")


class ModelChanges(ChangingGraph):
    """The pieces of a transformer, mostly for one token, in any order."""

    extents = ([1, 1, 1, 1, 2, 3], [32, 64, 96], [1, 7, 16, 32, 40])
    longest = 12
    largest = 10
    tolerance = 3e-4

    def sample(self, shape):
        return self.numbers.uniform(-1, 1, shape)

    def first_shape(self):
        return self.choose("m,", "1, m", "l, m", "l, m")

    def try_a_line(self, x):
        if self.values[x].ndim == 0:
            x = self.tensor(self.first_shape())
        tries = [self.try_products] * 4 + [self.try_a_norm] * 2 + [self.try_a_residual] * 2
        tries += [self.try_rope, self.try_attention, self.try_a_write, self.try_a_view]
        self.choose(*tries)(x)

    def product(self, x, rows, dtype):
        name = self.new_name("a")
        for world in self.worlds:
            world.add_weight(name, *world.evaluate(f"{rows}, {x}.shape[-1]"), dtype)
        return f"f.quantized_matmul({x}, {name})" if dtype[0] == "q" else f"{x} @ {name}.T"

    def try_products(self, x):
        dtypes = ["float32", "float16", "q8_0", "q4_0"]
        rows, dtype = self.choose("m", "m", "n"), self.choose(*dtypes)
        if self.random.random() < 0.4:
            x = self.try_a_norm(x)
        ys = []
        for _ in range(self.choose(1, 2, 2, 3, 4)):
            if self.random.random() < 0.2:
                rows, dtype = self.choose("m", "n"), self.choose(*dtypes)
            ys.append(self.define(self.product(x, rows, dtype)))
            if self.random.random() < 0.3:
                ys[-1] = self.try_a_residual(ys[-1])
            if self.random.random() < 0.1:
                self.write(f"{self.partner(ys[-1])}[...]", self.choose("=", "+="), ys[-1])
        if len(ys) > 1 and self.random.random() < 0.6:
            self.define("f.silu({}) * {}".format(*self.random.sample(ys, 2)))

    def try_a_norm(self, x):
        weight, bias = (self.tensor(f"{x}.shape[-1:]") for _ in range(2))
        forms = [
            f"f.apply('rms_norm', {x}, {weight}, eps=0.1)",
            f"f.apply('rms_norm', {x} + {self.partner(x)}, eps=0.1) * {weight}",
            f"f.apply('layer_norm', {x}, {weight}, {bias}, eps=0.1)",
            f"f.softmax({x} * {self.number()})",
        ]
        return self.define(self.choose(*forms))

    def try_a_residual(self, x):
        forms = ["{0} + {1}", "{0} + {1}", "f.gelu({0} + {1})", "{0} * {2} + {1}"]
        return self.define(self.choose(*forms).format(x, self.partner(x), self.number()))

    def heads(self, x):
        return self.define(f"{x}.reshape((-1, 2, {self.choose(8, 16)}))", is_view=True)

    def try_rope(self, x):
        x = self.heads(x)
        positions = self.indices(f"({x}.shape[0], 1)", 20, ["int32"])
        self.define(f"f.rotary_embedding({x}, {positions}, interleaved={self.choose(True, False)})")

    def try_attention(self, x):
        query = self.define(f"f.permute_dims({self.heads(x)}, (1, 0, 2))", is_view=True)
        key, value = (self.tensor(f"2, n, {query}.shape[-1]") for _ in range(2))
        if self.random.random() < 0.5:
            self.write(f"{key}[:, -1:]", "=", f"{query}[:, :1] * 0.5")
        causal = self.choose(False, False, True)
        y = self.define(
            f"f.scaled_dot_product_attention({query}, {key}, {value}, is_causal={causal})"
        )
        y = self.define(f"f.permute_dims({y}, (1, 0, 2))", is_view=True)
        self.define(f"{y}.reshape((-1, 32))", is_view=True)
