"""Random graphs of views, writes, reductions and model ops, against NumPy from end to end."""

import numpy as np
import pytest
from graphs import Graph, seeds

import gpud
import reference as ref


class MixedGraph(Graph):
    """Tries random lines on NumPy, and keeps those that it accepts. Values are float64 there."""

    def __init__(self, seed):
        super().__init__(seed)
        self.add_input([self.extent() for _ in range(self.random.randint(1, 3))])
        length = self.random.randint(3, 10)
        while len(self.lines) < length:
            self.try_a_line(self.pick(lambda value: value.size > 0))

    def extent(self):
        return self.random.choice([1, 2, 3, 5, 8, 33])

    def add_input(self, shape):
        name = self.new_name()
        self.inputs[name] = (self.sample(shape).astype(np.float32), "float32")
        self.values[name] = self.inputs[name][0].astype(np.float64)
        return name

    def partner(self, shape):
        """An old value or a new input that broadcasts to the shape."""
        old = self.pick(lambda value: value.shape == shape[len(shape) - value.ndim :])
        if old and self.random.random() < 0.6:
            return old
        return self.add_input(shape[self.random.randint(0, len(shape)) :])

    def axis(self, x):
        rank = self.values[x].ndim
        return self.random.randrange(-rank, rank)

    def view(self, x):
        shape = self.values[x].shape
        order = self.random.sample(range(len(shape)), len(shape))
        return self.random.choice(
            [
                f"{x}[{self.subscript(shape)}]",
                f"f.permute_dims({x}, {order})",
                f"{x}.reshape({self.random.choice([(-1,), (-1, *shape[-1:]), shape[::-1]])})",
                f"f.broadcast_to({x}, {(2, *shape)})",
            ]
        )

    def product(self, x):
        columns = self.extent()
        weight = self.add_input([self.values[x].shape[-1], columns])
        return f"{x} @ {weight} + {self.add_input([columns])}"

    def try_a_line(self, x):
        if self.random.random() < 0.25:
            self.try_expression(self.view(x), is_view=True)
        else:
            self.try_an_op(x)

    def try_expression(self, expression, *, is_view=False):
        value = eval(expression, {"f": ref} | self.values)
        if not is_view:  # laid out as on the device, so that reshape copies in the same cases
            value = np.array(value, np.float64, order="C")
        if value.ndim <= 5 and 0 < value.size <= 20_000 and np.abs(value).max() <= self.largest:
            self.lines.append(f"{self.new_name()} = {expression}")
            self.values[self.new_name()] = value


class ExactGraph(MixedGraph):
    """Small whole numbers, which float32 sums exactly in any order. Values are overwritten too."""

    largest = 500
    tolerance = 0

    def sample(self, shape):
        return self.numbers.integers(-3, 4, shape)

    def try_an_op(self, x):
        shape = self.values[x].shape
        if self.random.random() < 0.3:
            self.try_a_write(self.random.choice(list(self.values)))
        elif not shape or self.random.random() < 0.5:
            y = self.partner(shape)
            forms = ["{} + {}", "{} * {} - 1", "f.maximum({}, -{})", "f.where({0} < {1}, {0}, 2)"]
            self.try_expression(self.random.choice(forms).format(x, y))
        elif shape[-1] < 1000 and self.random.random() < 0.3:
            self.try_expression(self.random.choice(["{}", "f.relu({})"]).format(self.product(x)))
        else:
            axis = self.axis(x)
            indices = self.random.choices(range(-shape[axis], shape[axis]), k=3)
            forms = [
                f"f.sum({x}, axis={axis})",
                f"{x} - f.max({x}, axis={axis}, keepdims=True)",
                f"f.astype(f.argmin({x}, axis={axis}), 'float32')",
                f"f.cumulative_sum({x}, axis={axis})",
                f"f.take({x}, {indices}, axis={axis})",
                f"f.concat([{x}, {x} + 1], axis={axis})",
            ]
            self.try_expression(self.random.choice(forms))

    def try_a_write(self, x):
        if not self.values[x].flags.writeable:
            return
        shape = self.values[x].shape
        target = f"{x}[{self.subscript(shape)}]"
        if shape and self.random.random() < 0.25:
            target = f"{x}[{self.random.sample(range(shape[0]), min(shape[0], 2))}]"
        source = self.partner(eval(target, dict(self.values)).shape)
        line = f"{target} {self.random.choice(['=', '+=', '-='])} "
        source += self.random.choice(["", " + 1"])
        # NumPy does not notice every overlap of a source with its target.
        exec(f"{line}f.array({source})", {"f": np} | self.values)
        self.lines.append(line + source)


class SmoothGraph(MixedGraph):
    """Ops that do not magnify rounding errors much, on values that stay small."""

    largest = 10
    tolerance = 2e-4

    def sample(self, shape):
        return self.numbers.uniform(-1, 1, shape)

    def try_an_op(self, x):
        shape = self.values[x].shape
        activation = self.random.choice(
            ["f.gelu({})", "f.gelu({}, 'tanh')", "f.silu({})", "f.tanh({})", "f.sigmoid({})"]
        )
        if not shape or self.random.random() < 0.3:
            self.try_expression(activation.format(f"{x} * {self.partner(shape)} + 0.5"))
        elif shape[-1] < 100 and self.random.random() < 0.4:
            self.try_expression(activation.format(self.product(x)))
        else:
            axis = self.axis(x)
            forms = [
                f"f.softmax({x}, axis={axis})",
                f"f.log_softmax({x} / 2, axis={axis})",
                f"f.mean({x}, axis={axis})",
                f"f.var({x}, axis={axis}, keepdims=True) + {x}",
                f"f.layer_norm({x}, {shape[-1]}, eps=0.1)",
                f"f.rms_norm({x}, {shape[-1]}, eps=0.1)",
            ]
            self.try_expression(self.random.choice(forms))


@pytest.mark.parametrize("kind", [ExactGraph, SmoothGraph])
def test_graphs_match_numpy_fused_and_unfused(daemon, device_id, kind):
    with gpud.connect(daemon.address, device_id) as device:
        for graph in map(kind, seeds(device)):
            for fusion in (False, True):
                for name, actual in graph.run(device, graph.outputs(), fusion=fusion).items():
                    expected, message = graph.values[name], f"{name}, {fusion=}, of {graph}"
                    assert actual.shape == expected.shape, message
                    np.testing.assert_allclose(
                        actual, expected, kind.tolerance, kind.tolerance, err_msg=message
                    )
