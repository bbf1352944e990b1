"""Families of drawn models: arithmetic, movement, indexing and control flow."""

import numpy as np
from onnx import helper, numpy_helper

LONGEST = 2**63 - 1


def _dtype(d):
    return d.one_of("f4", "f4", "f2", "f8", "i8", "i4", "u1", "?")


def _shape(d, least_rank=1):
    return d.shape(d.between(least_rank, 4), d.one_of(0, 1, 1, 1))


def _data(d, shape):
    return d.tensor(shape, _dtype(d), -99, 99)


def _with_list(d, op, x, name, values, since, **attributes):
    """The list is an attribute before the opset `since`, and then an input."""
    if d.opset < since:
        return d.result(op, x, **{name: values or None}, **attributes)
    return d.result(op, x, d.given(values) if values else None, **attributes)


def arithmetic(d):
    op = d.word_of("Add Sub Mul Div Mod Mean Min Max Less Equal GreaterOrEqual Where Clip")
    dtype = d.one_of("f4", "f2", "f8", "i8", "i8", "i4", "u1", "i1", "i2", "u4", "u8")
    dtype = d.one_of("f4", "f2") if op == "Mean" else dtype
    most = 50 if dtype[0] == "f" else d.one_of(9, 2**62)
    if op in ("Min", "Max", "Clip") and dtype[1] == "8":
        most = min(most, 2**30)  # ONNX Runtime compares some of these by 32 bits
    shape = _shape(d, 0)
    other = [d.one_of(1, extent) for extent in shape[d.between(0, len(shape)) :]]
    a = d.tensor(shape, dtype, -most, most)
    if op == "Clip":
        d.result(op, a, *(d.tensor([], dtype) if d.flag() else None for _ in range(2)))
    elif op in ("Div", "Mod"):
        bounds = d.one_of((1, most), (1, 5), (-7, -2) if dtype[0] != "u" else (2, 7))
        fmod = None if op == "Div" else int(dtype[0] == "f" or (most < 2**53 and d.flag()))
        d.result(op, a, d.tensor(other, dtype, *bounds), fmod=fmod)
    else:
        condition = [d.tensor(other, "?")] if op == "Where" else []
        d.result(op, *condition, d.tensor(other, dtype, -most, most), a)


def power(d):
    dtype = d.one_of("f4", "f2", "f8", "i4", "i8")
    own = d.one_of("i4", "i8", *["f4"] * (dtype[0] == "f"))
    shape = _shape(d, 0)
    base = d.given(d.varying.choice([-7, -2, -1, 1, 2, 3], shape), dtype)
    d.result("Pow", base, d.tensor(d.one_of([], shape), own, -2, 5 if dtype == "f2" else 10))


def activation(d):
    op = d.word_of("""Abs Ceil Celu Elu Erf Exp Floor Gelu HardSigmoid HardSwish IsInf IsNaN
        LeakyRelu Log Mish Neg Reciprocal Relu Round Selu Shrink Sigmoid Sign Softplus Softsign
        Sqrt Tanh ThresholdedRelu""")
    values = [0, -0.0, 0.5, -0.5, 1, 1.5, 2.5, -2.5, 0.3, -7, 30, -30, 200, -200]
    values += [np.inf, -np.inf, np.nan] * op.startswith("Is")
    has_alpha = op in ("Celu", "Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu")
    x = d.given(d.varying.choice(values, _shape(d, 0)), d.one_of("f4", "f4", "f2"))
    d.result(op, x, alpha=d.one_of(None, 0.5, 1.5) if has_alpha else None)


def cast(d):
    dtypes = "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"
    source, target = d.one_of(*dtypes), d.one_of(*dtypes)
    least, most = (-2 * (target[0] != "u"), 2) if source[0] == "f" else (-(2**62), 2**62)
    x = d.tensor(_shape(d, 0), source, least, most)
    d.result("Cast", x, to=helper.np_dtype_to_tensor_dtype(np.dtype(target)))


def reduction(d):
    d.opset = d.one_of(11, 13, 17, 18)
    exact = "Sum", "Mean", "Prod", "Max", "Min", "L1", "SumSquare"
    op = d.one_of(*exact, "L2", "LogSum", "LogSumExp")
    dtype = d.one_of("f4", "f8", "f2", *["i4", "i8"] * (op in exact))
    # Of an empty tensor, ONNX Runtime may crash for f16, and gives 0 for an integer's extreme.
    least = 1 if dtype == "f2" or (dtype[0] == "i" and op in ("Max", "Min")) else d.one_of(0, 1, 1)
    shape = d.shape(d.between(0, 4), least, 2 if op == "Prod" else 5)
    x = d.tensor(shape, dtype, 1 if op == "LogSum" else -2, 2)
    # ONNX Runtime does not reduce an empty tensor's negative axes.
    axes = [axis if d.is_for_gpud else axis % len(shape) for axis in d.axes(len(shape), 0)]
    since = 13 if op == "Sum" else 18
    _with_list(d, "Reduce" + op, x, "axes", axes, since, keepdims=d.flag())


def along_an_axis(d):
    d.opset = d.one_of(11, 12, 13, 17)
    op = d.one_of("Softmax", "LogSoftmax", "Hardmax", "ArgMax", "ArgMin", "CumSum")
    shape = d.shape(d.between(2, 4))
    axis = d.axis(len(shape))
    ties = d.varying.integers(-3, 3, shape)
    if op == "CumSum":
        x = d.given(ties, d.one_of("f4", "i4", "i8"))
        d.result(op, x, d.given(axis), exclusive=d.flag(), reverse=d.flag())
    elif op.startswith("Arg"):
        last = d.flag() if d.opset >= 12 else None
        x = d.given(ties, d.one_of("f4", "i4"))
        d.result(op, x, axis=axis, keepdims=d.flag(), select_last_index=last)
    else:
        d.result(op, d.given(ties, "f4"), axis=d.one_of(axis, None))


def top(d):
    shape = d.shape(d.between(1, 3))
    axis = d.axis(len(shape))
    shape[axis] = d.extent(1, d.one_of(5, 300))
    x = d.given(d.varying.integers(-5, 5, shape), d.one_of("f4", "f8", "i4", "i8"))
    d.result("TopK", x, d.tensor([1], "i8", 0, shape[axis]), axis=axis, largest=d.flag(), outputs=2)


def sliced(d):
    shape = _shape(d)
    axes = d.axes(len(shape))
    bounds = [*range(-7, 8), LONGEST, -LONGEST - 1, 2**31 - 1]
    starts, ends = (d.given(d.varying.choice(bounds, len(axes))) for _ in range(2))
    steps = d.given(d.varying.choice([1, 1, 2, 3, -1, -1, -2, 99, -99], len(axes)))
    given = d.one_of(d.given(axes), None), d.one_of(steps, steps, None)
    d.result("Slice", _data(d, shape), starts, ends, *given)


def padded(d):
    d.opset = d.one_of(11, 13, 18, 19)
    mode = d.one_of("constant", "edge", "reflect", *["wrap"] * (d.opset >= 19))
    shape, dtype = d.shape(d.between(1, 4), 5, 6), d.one_of("f4", "f8", "i4", "i8", "u1")
    axes = d.axes(len(shape)) if d.opset >= 18 and d.flag() else None
    least = {"constant": -2, "wrap": 0}.get(mode, -1)
    widths = d.tensor([2 * len(axes or shape)], "i8", least, 2)
    value = d.tensor([], dtype) if d.flag() else None
    x = d.tensor(shape, dtype, -99, 99)
    d.result("Pad", x, widths, value, axes and d.given(axes), mode=mode)


def reshaped(d):
    d.opset = d.one_of(11, 13, 18)
    op = d.word_of("Squeeze Unsqueeze Flatten Reshape Transpose Expand Tile Concat Split")
    shape = _shape(d)
    rank, axis, axes = len(shape), d.axis(len(shape)), d.axes(len(shape))
    if op == "Squeeze":
        shape = [1 if i in axes or i - rank in axes else n for i, n in enumerate(shape)]
    if op == "Split":
        shape[axis] = 6
    x = _data(d, shape)
    if op in ("Squeeze", "Unsqueeze"):
        _with_list(d, op, x, "axes", axes, 13)
    elif op == "Flatten":
        d.result(op, x, axis=d.one_of(axis, rank))
    elif op == "Reshape":
        d.result(op, x, d.given(d.one_of([-1], [0, -1], [-1, 1, shape[-1]], shape[::-1])))
    elif op == "Transpose":
        d.result(op, x, perm=d.one_of(None, [i % rank for i in d.axes(rank, rank)]))
    elif op == "Expand":
        d.result(op, x, d.given([2, *(d.one_of(1, n) for n in shape)][d.between(0, rank) :]))
    elif op == "Tile":
        d.result(op, x, d.tensor([rank], "i8", 0, 3))
    elif op == "Concat":
        d.result(op, *[x] * d.between(1, 3), axis=axis)
    else:
        lengths = d.one_of([], [1, 0, 5], [2, 3, 1])
        count = 3 if d.opset >= 18 and not lengths else None
        _with_list(d, op, x, "split", lengths, 13, axis=axis, outputs=3, num_outputs=count)


def gathered(d):
    op = d.one_of("Gather", "GatherElements", "GatherND")
    shape = d.shape(d.between(1, 4))
    x, axis = _data(d, shape), d.axis(len(shape))
    if op == "GatherND":
        batch = d.between(0, len(shape) - 1)
        extents = np.array(shape[batch : d.between(batch + 1, len(shape))])
        own = [*shape[:batch], *d.shape(d.between(0, 2)), len(extents)]
        d.result(op, x, d.given(d.varying.integers(-extents, extents, own)), batch_dims=batch)
        return
    own = d.shape(d.between(0, 2), 0)
    if op == "GatherElements":
        own = [d.one_of(1, extent, extent) for extent in shape]
        own[axis] = d.extent()
    indices = d.tensor(own, d.one_of("i4", "i8"), -shape[axis], shape[axis] - 1)
    d.result(op, x, indices, axis=axis)


def scattered(d):
    shape, dtype = d.shape(d.between(1, 3)), d.one_of("f4", "f8", "i8", "i4", "u1")
    x, reduction = d.tensor(shape, dtype), d.one_of("none", "add")
    repeats = reduction == "add"
    if d.flag():
        depth = d.between(1, len(shape))
        count = int(np.prod(shape[:depth]))
        places = d.varying.choice(count, d.extent(0, count), replace=repeats)
        tuples = np.stack(np.unravel_index(places, shape[:depth]), -1)
        indices = d.given(tuples - d.flag() * np.array(shape[:depth]))
        updates = d.tensor([len(places), *shape[depth:]], dtype)
        d.result("ScatterND", x, indices, updates, reduction=reduction)
        return
    axis = d.axis(len(shape))
    own = [d.one_of(1, extent, extent) for extent in shape]
    places = d.varying.random(own).argsort(axis) // (2 if repeats else 1)
    indices = d.given(places - d.flag() * shape[axis], d.one_of("i4", "i8"))
    d.result("ScatterElements", x, indices, d.tensor(own, dtype), axis=axis, reduction=reduction)


def selected(d):
    """The shapes of the results depend on the values of the inputs."""
    shape = _shape(d)
    if d.flag():
        places = d.result("NonZero", d.tensor(shape, d.one_of("?", "i8", "f4"), -1, 1))
        d.result("Shape", places)
        return
    axis = d.one_of(None, d.axis(len(shape)))
    length = np.prod(shape) if axis is None else shape[axis]
    d.result("Compress", _data(d, shape), d.tensor([d.extent(0, length)], "?"), axis=axis)


def created(d):
    op = d.word_of("Range OneHot Trilu EyeLike ConstantOfShape Shape ReverseSequence")
    shape = d.shape(2)
    if op == "Range":
        dtype, base = d.one_of(("f4", 0), ("i4", 0), ("i2", 0), ("i8", 0), ("i8", 2**40))
        ends = (d.given(base + d.varying.integers(-9, 9), dtype) for _ in range(2))
        d.result(op, *ends, d.given(d.varying.choice([1, 2, -1, -3]), dtype))
    elif op == "OneHot":
        indices, depth = d.tensor(shape, "i8", -6, 6), d.tensor([], "i8", 1, 5)
        d.result(op, indices, depth, d.tensor([2], d.one_of("f4", "i8")), axis=d.axis(3))
    elif op == "Trilu":
        d.result(op, d.tensor([2, *shape]), d.tensor([], "i8", -7, 7), upper=d.flag())
    elif op == "EyeLike":
        d.result(op, d.tensor(shape), k=d.between(-6, 6))
    elif op == "ConstantOfShape":
        value = d.one_of(np.float64([0.1]), np.int64([LONGEST]), np.bool_([1]), np.float16([-2]))
        d.result(op, d.tensor([d.between(0, 3)], "i8", 0, 5), value=numpy_helper.from_array(value))
    elif op == "Shape":
        d.result(op, d.tensor(_shape(d, 0)), start=d.between(-5, 5), end=d.between(-5, 5))
    else:
        time = d.flag()
        lengths = d.tensor([shape[1 - time]], "i8", 1, shape[time])
        d.result(op, d.tensor([*shape, 2]), lengths, time_axis=time, batch_axis=1 - time)


def shape_arithmetic(d):
    """Numbers that the client, the device or both have worked out decide shapes, several times."""
    x = d.tensor(d.shape(2))
    lists = [d.node("Shape", x), d.tensor([2], "i8", -9, 9), d.tensor([2], "i8", -9, 9)]
    for _ in range(d.between(1, 6)):
        op = d.word_of("Add Sub Mul Max Div Mod Where Sqrt ReduceProd Gather NonZero")
        a, b = d.one_of(*lists), d.one_of(*lists)
        if op in ("Div", "Mod"):
            made = d.node(op, a, d.given(d.varying.choice([-3, 2, 5], 2)))
        elif op == "Where":
            made = d.node(op, d.node("Less", a, b), a, d.one_of(*lists))
        elif op == "Sqrt":
            root = d.node(op, d.node("Cast", d.node("Abs", a), to=1))
            made = d.node("Cast", d.node(d.one_of("Ceil", "Round"), root), to=7)
        elif op == "ReduceProd":
            made = d.node("Add", d.node(op, d.node("Mod", a, d.constant(7))), b)
        elif op == "Gather":
            made = d.node(op, a, d.tensor([2], "i8", -2, 1))
        elif op == "NonZero":
            made = d.node("Shape", d.node(op, d.node("Greater", a, b)))
        else:
            made = d.node(op, a, b)
        lists.append(made)
        small = d.node("Mod", made, d.constant(4))
        if d.flag():
            x = d.result("Pad", x, d.node("Concat", small, small, axis=0), d.tensor([]))
    d.result("Slice", x, d.one_of(*lists), lists[-1])
    d.result("Neg", lists[-1])


def _branches(d, condition, x):
    def places():
        return [d.node("Cast", d.node("NonZero", d.node("Relu", x)), to=1)]

    first = d.graph([], lambda: [d.node("Add", x, d.constant(2, "f4"))])
    second = d.graph([], d.one_of(places, lambda: [d.node("Concat", x, x, axis=0)]))
    return d.node("If", condition, then_branch=first, else_branch=second)


def branch(d):
    x = d.tensor(d.shape(2))
    total = d.node("ReduceSum", x, keepdims=0)
    condition = d.one_of(d.tensor([], "?"), d.node("Less", total, d.constant(0, "f4")))
    d.result("Neg", _branches(d, condition, x))


def loop(d):
    x = d.tensor(d.shape(2))
    last, turn = (d.node("Abs", d.tensor([], "i8")) for _ in range(2))

    def body(step, goes_on, state):
        if d.flag():
            goes_on = d.node("Less", step, last)
        state = d.node("Add", d.node("Mul", state, x), d.node("Cast", step, to=1))
        inner = _branches(d, d.node("Less", step, turn), state)
        return goes_on, state, d.node("ReduceSum", inner, keepdims=0)

    graph = d.graph([("i8", 0), ("?", 0), ("f4", 2)], body)
    condition = d.one_of(None, d.given(True, "?"), d.tensor([], "?"))
    d.result("Loop", d.tensor([], "i8", 0, 4), condition, x, body=graph, outputs=2)


def scan(d):
    length, width = d.shape(2)
    axes = [d.axis(2) for _ in range(2)]
    sequences = [d.tensor([width, length] if axis % 2 else [length, width]) for axis in axes]

    start = d.tensor([width])

    # Under ONNX Runtime 1.23, a body that uses nothing from outside passes for a model.
    def body(state, first, second):
        state = d.node("Add", d.node("Mul", state, first), second)
        return state, d.node("Sub", state, start)

    d.result(
        "Scan",
        start,
        *sequences,
        body=d.graph([("f4", 1)] * 3, body),
        num_scan_inputs=2,
        scan_input_axes=axes,
        scan_input_directions=d.several(2, 0, 1),
        scan_output_axes=[d.axis(2)],
        scan_output_directions=[d.flag()],
        outputs=2,
    )


FAMILIES = [
    arithmetic,
    power,
    activation,
    cast,
    reduction,
    along_an_axis,
    top,
    sliced,
    padded,
    reshaped,
    gathered,
    scattered,
    selected,
    created,
    shape_arithmetic,
    branch,
    loop,
    scan,
]
