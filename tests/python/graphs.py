"""Random graphs, as lines of Python that run on NumPy and on gpud alike.

`f` is the namespace of functions, and the values are named v0, v1, and so on. A failing test prints
the lines, which is then its own reproduction.
"""

import os
import random
import re

import numpy as np

import gpud


def seeds(device, cpu=200, opencl=2, others=4):
    """Other backends compile kernels for each graph, so they get few unless more are asked for.

    GPUD_TEST_GRAPHS is a count, or FIRST:END.
    """
    default = {"cpu": cpu, "opencl": opencl}.get(device.info.id.partition(":")[0], others)
    return range(*map(int, os.environ.get("GPUD_TEST_GRAPHS", str(default)).split(":")))


def names_in(line):
    return re.findall(r"\bv\d+", line)


class Graph:
    def __init__(self, seed):
        self.seed = seed
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.inputs = {}  # name: (array, dtype)
        self.values = {}  # name: what the generator knows of it
        self.lines = []

    def __str__(self):
        inputs = [f"{name}: {dtype}{list(a.shape)}" for name, (a, dtype) in self.inputs.items()]
        return "\n".join([f"seed {self.seed}", *inputs, *self.lines])

    def new_name(self):
        return f"v{len(self.values)}"

    def pick(self, is_suitable=lambda value: True):
        """Prefers recent values, which makes chains. None if there is none."""
        names = [name for name, value in self.values.items() if is_suitable(value)]
        weights = [2**place for place in range(len(names))]
        return self.random.choices(names, weights)[0] if names else None

    def subscript(self, shape):
        choices = [":", ":", "::-1", "::2", "1:", ":-1", "-1", "0:1"]
        return ", ".join([*(self.random.choice(choices) for _ in shape), "..."])

    def outputs(self):
        """What nothing uses, and now and then a value that is also used."""
        used = {name for line in self.lines for name in names_in(line)[1:]}
        chance = random.Random(self.seed)
        return [name for name in self.values if name not in used or chance.random() < 0.15]

    def execute(self, scope, outputs, after_line=lambda number: None):
        """Frees each other value after its last use, so that it need never be stored."""
        for number, line in enumerate(self.lines):
            exec(line, scope)
            for name in set(names_in(line)) - {*outputs, *names_in(str(self.lines[number + 1 :]))}:
                del scope[name]
            after_line(number)

    def run(self, device, outputs, *, fusion):
        device.fusion = fusion
        scope = {"f": gpud}
        scope |= {name: device.asarray(a, dtype=dtype) for name, (a, dtype) in self.inputs.items()}
        self.execute(scope, outputs)
        tickets = {name: scope[name].read_begin() for name in outputs}
        return {name: ticket.wait() for name, ticket in tickets.items()}
