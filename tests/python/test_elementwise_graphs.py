"""Random element-wise graphs, over every dtype and with NaN and infinities.

A floor or a comparison turns a last bit into a whole unit, so a graph has no tolerance as a whole.
Instead each unfused result is held against NumPy on the device's own inputs to that op, and the
fused results must have the same bits as the unfused.
"""

from typing import NamedTuple

import numpy as np
from graphs import Graph, seeds

import gpud
import reference as ref

TOLERANCES = {"bfloat16": 2**-7, "float16": 2**-10, "float32": 1e-5, "float64": 1e-12}
FLOATS = list(TOLERANCES)
INTEGERS = [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")]

TRANSCENDENTAL = "exp expm1 log log1p sin cos tanh erf sigmoid silu gelu"
OPS = {  # name: (rule, arity)
    name: (rule, arity)
    for rule, arity, names in [
        ("numeric", 1, "negative abs sign floor ceil round relu"),
        ("numeric", 2, "add subtract multiply floor_divide remainder minimum maximum"),
        ("numeric", 3, "clip"),
        ("floating", 1, "sqrt rsqrt"),
        ("floating", 2, "divide"),
        ("transcendental", 1, TRANSCENDENTAL),
        ("transcendental", 2, "pow"),
        ("compared", 1, "isnan isfinite"),
        ("compared", 2, "equal not_equal less less_equal greater greater_equal"),
        ("logical", 1, "logical_not"),
        ("logical", 2, "logical_and logical_or logical_xor"),
        ("selected", 3, "where"),
        ("requested", 1, "astype"),
    ]
    for name in names.split()
}


class Node(NamedTuple):
    dtype: str
    op: str = ""
    operands: tuple = ()  # names and numbers
    common: str = ""  # the dtype that they are converted to


def promote(dtypes, numbers):
    floats, integers = ([d for d in kind if d in dtypes] for kind in (FLOATS, INTEGERS))
    if floats:
        return "float32" if floats == ["bfloat16", "float16"] else floats[-1]
    if any(isinstance(number, float) for number in numbers):
        return "float32"
    if integers:
        return np.result_type(*integers).name
    return "int64" if numbers else "bool"


def convert(x, dtype):
    if dtype == "bfloat16":
        return ref.to_bfloat16(x)
    if x.dtype.kind == "f" and dtype in INTEGERS:
        limits = np.iinfo(dtype if np.dtype(dtype).itemsize >= 4 else "int32")
        x = np.nan_to_num(x.astype(np.float64))
        inside = np.clip(x, limits.min, np.nextafter(limits.max + 1.0, 0)).astype(limits.dtype)
        x = np.where(x >= limits.max, np.array(limits.max, limits.dtype), inside)
    return x.astype(dtype)


def expected_value(node, values):
    operands = [np.asarray(values.get(operand, operand)) for operand in node.operands]
    rule, _ = OPS[node.op]
    if rule == "requested":
        return convert(operands[0], node.dtype)
    if rule == "logical":
        return getattr(np, node.op)(*operands)
    converted = [convert(operand, node.common) for operand in operands]
    if rule == "selected":
        return np.where(operands[0], *converted[1:])
    if rule == "transcendental":
        converted = [operand.astype(np.float64) for operand in converted]
    elif node.common == "float16":
        converted = [operand.astype(np.float32) for operand in converted]
    if node.common in INTEGERS and node.op in ("floor", "ceil", "round"):
        return converted[0]
    return convert(np.asarray(getattr(ref, node.op)(*converted)), node.dtype)


class ElementwiseGraph(Graph):
    def __init__(self, seed, device):
        super().__init__(seed)
        self.dtypes = sorted(dtype.name for dtype in device.info.dtypes if dtype.block_length == 1)
        self.has_float64_functions = not device.info.id.startswith("vulkan")
        shape = [self.random.choice([1, 2, 3, 17, 40]) for _ in range(self.random.randint(1, 3))]
        for _ in range(self.random.randint(1, 4)):
            self.add_input(shape)
        length = self.random.randint(2, 12)
        while len(self.lines) < length:
            self.try_op(self.random.choice(list(OPS)))

    def add_input(self, whole):
        shape = [extent if self.random.random() < 0.8 else 1 for extent in whole]
        shape = shape[self.random.random() < 0.2 :]
        dtype = self.random.choice([*self.dtypes, "float32", "float32"])
        values = self.numbers.normal(0, 3, shape).astype(np.float32)
        specials = self.numbers.choice(
            np.float32([0, -0.0, 1, 0.5, np.nan, np.inf, -np.inf]), shape
        )
        values = np.where(self.numbers.random(shape) < 0.2, specials, values)
        name = self.new_name()
        self.inputs[name] = (convert(values, dtype), dtype)
        self.values[name] = Node(dtype)

    def try_op(self, op):
        rule, arity = OPS[op]
        operands = [self.pick() for _ in range(arity)]
        if arity > 1 and self.random.random() < 0.4:
            operands[self.random.randrange(op != "subtract", arity)] = self.random.choice(
                [0, 2, 3, 0.5, -1.25]
            )
        promoted = operands[rule == "selected" :]
        common = promote(
            [self.values[each].dtype for each in promoted if isinstance(each, str)],
            [each for each in promoted if not isinstance(each, str)],
        )
        if op == "pow" and common not in FLOATS:  # NumPy refuses negative powers of integers
            return
        if rule in ("floating", "transcendental") and common not in FLOATS:
            common = "float32"
        if (
            common not in self.dtypes
            or (rule == "numeric" and common == "bool")
            or (rule == "transcendental" and common == "float64" and not self.has_float64_functions)
        ):
            return
        dtype = "bool" if rule in ("compared", "logical") else common
        arguments = [str(operand) for operand in operands]
        if rule == "requested":
            dtype = self.random.choice(self.dtypes)
            arguments.append(repr(dtype))
        name = self.new_name()
        self.lines.append(f"{name} = f.{op}({', '.join(arguments)})")
        self.values[name] = Node(dtype, op, tuple(operands), common)


def assert_like_numpy(node, actual, values, message):
    expected = expected_value(node, values)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), message
    flushable = np.zeros(actual.shape, bool)  # a driver may take subnormals for zero
    for operand in node.operands:
        size = np.abs(np.float64(values.get(operand, 0)))
        flushable |= (size > 0) & (size < np.finfo(np.float32).tiny)
    actual, expected = actual[~flushable], expected[~flushable]
    if node.dtype in FLOATS:
        tolerance = TOLERANCES[node.dtype]
        np.testing.assert_allclose(actual, expected, tolerance, tolerance / 10, err_msg=message)
    else:
        np.testing.assert_array_equal(actual, expected, message)


def bits(x):
    """All NaNs are one."""
    return (np.where(np.isnan(x), np.nan, x) if x.dtype.kind == "f" else x).tobytes()


@np.errstate(all="ignore")
def test_each_op_matches_numpy_and_fusion_changes_no_bit(daemon, device_id):
    with gpud.connect(daemon.address, device_id) as device:
        for seed in seeds(device):
            graph = ElementwiseGraph(seed, device)
            unfused = graph.run(device, list(graph.values), fusion=False)
            for name, node in graph.values.items():
                if name not in graph.inputs:
                    assert_like_numpy(node, unfused[name], unfused, f"{name} of {graph}")
            for name, fused in graph.run(device, graph.outputs(), fusion=True).items():
                assert bits(fused) == bits(unfused[name]), f"{name} of {graph}"
