"""Families of drawn models: the layers of networks."""

import numpy as np


def _windows(d, sides, takes_dilations=True):
    """For SAME, ONNX Runtime pads as if nothing were dilated, and crops for a long stride."""
    sizes = d.several(sides, 1, 4)
    padding = d.one_of("NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    is_same = padding.startswith("SAME")
    attributes = {
        "kernel_shape": sizes,
        "auto_pad": padding,
        "strides": [d.between(1, size if is_same else 3) for size in sizes],
    }
    if takes_dilations and not is_same and d.flag():
        attributes["dilations"] = d.several(sides, 1, 2)
    if padding == "NOTSET":
        before, after = ([d.between(0, size - 1) for size in sizes] for _ in range(2))
        attributes["pads"] = before + d.one_of(before, after)
    return attributes


def _images(d, channels, windows, least_batch=1):
    sizes = windows["kernel_shape"]
    dilations = windows.get("dilations", [1] * len(sizes))
    sides = [(size - 1) * step + d.extent() for size, step in zip(sizes, dilations, strict=True)]
    return [d.extent(least_batch, 2), channels, *sides]


def convolution(d):
    windows = _windows(d, d.between(1, 3))
    groups, ins, outs = d.several(3, 1, 3)
    dtype = d.one_of("f4", "f4", "f2")
    x = d.tensor(_images(d, groups * ins, windows, d.one_of(0, 1, 1)), dtype, -1, 1)
    weight = d.tensor([groups * outs, ins, *windows["kernel_shape"]], dtype, -1, 1)
    bias = d.tensor([groups * outs], dtype) if d.flag() else None
    d.result("Conv", x, weight, bias, group=groups, **windows)


def transposed_convolution(d):
    sides = d.between(1, 3)
    windows = _windows(d, sides)
    groups, ins, outs = d.several(3, 1, 2)
    lengths = d.shape(sides, 2)
    if d.flag():
        windows["output_padding"] = [d.between(0, stride - 1) for stride in windows["strides"]]
    if d.between(0, 3) == 0:
        lengths = d.several(sides, 3, 5)
        windows.pop("pads", None)
        steps = zip(lengths, windows["strides"], windows["kernel_shape"], strict=True)
        windows["output_shape"] = [(n - 1) * s + k + d.between(-2, s - 1) for n, s, k in steps]
    x = d.tensor([d.extent(1, 2), groups * ins, *lengths])
    weight = d.tensor([groups * ins, outs, *windows["kernel_shape"]])
    bias = d.tensor([groups * outs]) if d.flag() else None
    d.result("ConvTranspose", x, weight, bias, group=groups, **windows)


def pool(d):
    op = d.one_of("MaxPool", "MaxPool", "AveragePool", "AveragePool", "LpPool")
    d.opset = d.one_of(12, 19, 22)
    is_full = op == "MaxPool" or d.opset >= 19
    sides = d.between(1, 3)
    windows = _windows(d, sides, is_full)
    own = {"ceil_mode": d.flag()} if is_full else {}
    if op == "AveragePool":
        # ONNX Runtime 1.23 miscounts a rounded-up window of three sides.
        own["count_include_pad"] = d.flag() * (sides < 3 or not own.get("ceil_mode"))
    if op == "LpPool":
        own["p"] = d.between(1, 3)
    dtype = d.one_of("f4", "f4", "f2", "i1", "u1") if op == "MaxPool" else "f4"
    x = d.tensor(_images(d, 2, windows), dtype, -100, 100)
    d.result(op, x, **windows, **own)
    if dtype[0] == "f":
        d.result(d.one_of("GlobalMaxPool", "GlobalAveragePool"), x)


def resize(d):
    d.opset = d.one_of(11, 13, 18, 19)
    mode = d.one_of("nearest", "linear", "cubic")
    coordinates = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    coordinates += ["half_pixel_symmetric"] * (d.opset >= 19)
    attributes = {"mode": mode, "coordinate_transformation_mode": d.one_of(*coordinates)}
    if mode == "nearest":
        roundings = "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"
        attributes["nearest_mode"] = d.one_of(*roundings)
    if mode == "cubic":
        attributes.update(exclude_outside=d.flag(), cubic_coeff_a=d.one_of(-0.75, -0.5))
    if mode != "nearest" and d.opset >= 18:
        attributes["antialias"] = d.flag()
    dtype = d.one_of("f4", "u1", "i4") if mode == "nearest" else "f4"
    shape = [d.extent(d.one_of(0, 1, 1), 2), 2, *d.shape(2, 4, 9)]
    x = d.tensor(shape, dtype, -9, 9)
    has_axes = d.opset >= 18 and d.flag()
    first = 2 if has_axes else 0
    if has_axes:
        attributes["axes"] = [2, 3]
    nothing = d.constant([], "f4") if d.opset == 11 else None
    if d.flag():
        # ONNX Runtime copies an image whose size stays, whatever the scales.
        scales = [1, 1, *(d.one_of(0.3, 0.5, 0.75, 1, 1.3, 1.5, 2, 3) for _ in range(2))]
        d.result("Resize", x, nothing, d.given(scales[first:], "f4"), **attributes)
        return
    sizes = [*shape[:2], *d.varying.integers(1, 13, 2)][first:]
    if has_axes and not attributes.get("antialias"):  # with which it skips a side whose size stays
        attributes["keep_aspect_ratio_policy"] = d.one_of("stretch", "not_larger", "not_smaller")
    declared = d.node("Reshape", d.given(sizes), d.constant([len(sizes)]))  # ONNX checks its length
    d.result("Resize", x, nothing, nothing, declared, **attributes)


def grid_sample(d):
    batch = d.extent(1, 2)
    d.tolerance = 1e-3
    d.result(
        "GridSample",
        d.tensor([batch, 2, *d.shape(2, 2)]),
        d.tensor([batch, *d.shape(2), 2], "f4", -1.5, 1.5),
        mode=d.one_of("linear", "nearest"),
        padding_mode=d.one_of("zeros", "border", "reflection"),
        align_corners=d.flag(),
    )


def normalization(d):
    op = d.one_of("Layer", "Layer", "Instance", "Batch", "Group", "Lp", "LRN", "MeanVariance")
    shape = [d.extent(), 4, *d.shape(2 if op in ("LRN", "MeanVariance") else d.between(1, 3), 3)]
    x = d.tensor(shape)
    d.tolerance = 1e-3
    if op == "Layer":
        axis = d.axis(len(shape))
        own = d.one_of(shape[axis:], shape[axis:], shape[-1:], shape, [1])
        bias = d.tensor(own) if d.flag() else None
        d.result("LayerNormalization", x, d.tensor(own), bias, axis=axis, outputs=d.one_of(1, 3))
    elif op == "Lp":
        d.result("LpNormalization", x, axis=d.axis(len(shape)), p=d.between(1, 2))
    elif op == "LRN":
        d.result(op, x, size=d.one_of(1, 3, 5), alpha=0.5, beta=0.6, bias=2.0)
    elif op == "MeanVariance":
        d.result("MeanVarianceNormalization", x)
    else:
        own = [d.tensor([4], "f4", 0.5, 2) for _ in range(4 if op == "Batch" else 2)]
        groups = d.one_of(1, 2, 4) if op == "Group" else None
        d.result(op + "Normalization", x, *own, epsilon=0.01, num_groups=groups)


def product(d):
    rows, columns, batch = d.shape(3, d.one_of(0, 1, 1))
    depth = d.extent()  # ONNX Runtime leaves some sums of nothing unwritten
    kind = d.one_of("MatMul", "Gemm", "Einsum")
    if kind == "MatMul":
        dtype = d.one_of("f4", "f8", "f2", "i4", "i8")
        a = d.one_of([depth], [rows, depth], [batch, rows, depth], [2, 1, rows, depth])
        b = d.one_of([depth], [depth, columns], [batch, depth, columns])
        d.result(kind, d.tensor(a, dtype), d.tensor(b, dtype))
    elif kind == "Gemm":
        turns_a, turns_b = d.flag(), d.flag()
        a = d.tensor([depth, rows] if turns_a else [rows, depth])
        b = d.tensor([columns, depth] if turns_b else [depth, columns])
        c = d.one_of(None, [], [columns], [rows, 1], [rows, columns])
        scales = {"alpha": d.one_of(1.0, 0.5), "beta": d.one_of(1.0, 0.0, -2.0)}
        c = None if c is None else d.tensor(c)
        d.result(kind, a, b, c, transA=turns_a, transB=turns_b, **scales)
    else:
        extents = {"i": rows + 1, "j": depth, "k": columns + 1, "B": 2, ".": batch + 1}
        equation = d.one_of("ij,jk", "kj, ji", "...ij,...jk->...ki", "ii->i", "iB", "ij,jk,k->")
        terms = equation.split("->")[0].replace("...", ".").replace(" ", "").split(",")
        inputs = [d.tensor([extents[letter] for letter in term]) for term in terms]
        d.result(kind, *inputs, equation=equation)


def spelled_out_attention(d):
    """With the near misses that must not be taken for attention."""
    d.opset = d.one_of(11, 13)
    dtype = d.one_of("f4", "f4", "f8")
    heads = d.shape(d.between(1, 3), 1, 3)
    queries, keys, width, value_width = d.shape(4)
    query, key = d.tensor([*heads, queries, width], dtype), d.tensor([*heads, width, keys], dtype)
    scores = d.node("MatMul", query, key)
    for _ in range(d.between(0, 3)):
        op = d.one_of("Mul", "Div", "Add", "Add", "Sub")
        if op in ("Mul", "Div"):
            other = d.constant(d.one_of(0.5, 2, [3], -1), dtype)
        else:
            shape = d.one_of([], [keys], [queries, 1], [queries, keys], [*heads, 1, keys])
            hidden = d.one_of(-1, -30, np.finfo(dtype).min) if op == "Add" else 1
            other = d.given(np.where(d.varying.random(shape) < 0.4, hidden, 0), dtype)
        scores = d.node(op, *([other, scores] if op != "Div" and d.flag() else [scores, other]))
    weights = d.node("Softmax", scores, axis=d.one_of(None, None, -1, -1, -2, len(heads) + 1))
    d.result("MatMul", weights, d.tensor([*d.one_of(heads, heads, []), keys, value_width], dtype))


def attention(d):
    d.opset = 23
    batch, queries, keys = d.extent(1, 2), *d.shape(2, 2)
    shared_heads, group, width = d.between(1, 2), d.between(1, 2), d.one_of(2, 4)
    heads, past = shared_heads * group, d.flag() * d.extent()
    attributes = {"is_causal": d.flag(), "scale": d.one_of(None, 0.3)}
    is_flat = d.flag()
    if is_flat:
        attributes.update(q_num_heads=heads, kv_num_heads=shared_heads)
    forms = (heads, queries), (shared_heads, keys), (shared_heads, keys)
    shapes = ([batch, n, h * width] if is_flat else [batch, h, n, width] for h, n in forms)
    inputs = [d.tensor(shape, "f4", -1, 1) for shape in shapes]
    mask = d.one_of(None, [], [batch, 1], [batch, heads])
    inputs.append(None if mask is None else d.tensor([*mask, queries, past + keys]))
    inputs += [d.tensor([batch, shared_heads, past, width]) for _ in range(2 * (past > 0))]
    d.result("Attention", *inputs, outputs=3 if past else 1, **attributes)


def recurrent(d):
    op, gates = d.one_of(("RNN", 1), ("GRU", 3), ("LSTM", 4))
    direction = d.one_of("forward", "reverse", "bidirectional")
    ways = 2 if direction == "bidirectional" else 1
    steps, batch = d.shape(2, 1, 4)
    features, width = d.several(2, 1, 4)
    is_batch_first = d.between(0, 3) == 0

    def maybe(*shape):
        return d.tensor(shape, "f4", -1, 1) if d.flag() else None

    def batch_first(name):
        return name and d.node("Transpose", name, perm=[1, 0, 2])

    x = d.tensor([steps, batch, features])
    weights = [d.tensor([ways, gates * width, n], "f4", -1, 1) for n in (features, width)]
    lengths = d.tensor([batch], "i4", 1, steps) if d.flag() else None
    shared = [*weights, maybe(ways, 2 * gates * width), lengths]
    states = [maybe(ways, batch, width) for _ in range(2 if op == "LSTM" else 1)]
    peepholes = maybe(ways, 3 * width) if op == "LSTM" else None
    attributes = {"direction": direction, "hidden_size": width, "outputs": 1 + len(states)}
    attributes["clip"] = d.one_of(None, None, 0.7)
    if op == "GRU":
        attributes["linear_before_reset"] = d.flag()
    if d.flag():
        count = ways * max(gates - 1, 1)
        attributes["activations"] = [d.one_of("Sigmoid", "Tanh", "Relu") for _ in range(count)]
    if not (is_batch_first and d.is_for_gpud):
        d.result(op, x, *shared, *states, peepholes, **attributes)
        return
    # ONNX Runtime's CPU lacks this layout, so it gets the other.
    x, *states = (batch_first(name) for name in (x, *states))
    every, *last = d.node(op, x, *shared, *states, peepholes, layout=1, **attributes)
    d.result("Transpose", every, perm=[1, 2, 0, 3])
    for state in last:
        d.result("Transpose", state, perm=[1, 0, 2])


def suppression(d):
    batch, classes, count = d.extent(1, 2), d.extent(1, 3), d.extent(1, d.one_of(9, 40, 900))
    is_by_centre = d.flag()
    boxes = d.tensor([batch, count, 4], "f4", 0.1, 4)
    ties = d.varying.integers(-2, 8, [batch, classes, count]) / 8
    scores = d.given(ties, "f4") if d.flag() else d.tensor([batch, classes, count], "f4", -1, 1)
    limits = [d.tensor([1], "i8", 0, 20), d.tensor([1], "f4", 0, 1), d.tensor([1], "f4", -1, 1)]
    limits = limits[: d.one_of(0, 1, 2, 3, 3, 3)]
    d.result("NonMaxSuppression", boxes, scores, *limits, center_point_box=is_by_centre)


def _bytes(d, shape, dtype):
    return d.tensor(shape, dtype, -128, 255)


def _scales(d, shape):
    return d.tensor(shape, "f4", 0.01, 0.05)


def quantize_and_back(d):
    d.opset = d.one_of(11, 13, 19, 21)
    dtype = d.one_of("u1", "i1", *["u2", "i2"] * (d.opset >= 21))
    shape = d.shape(d.between(1, 4), d.one_of(0, 1, 1))
    own, attributes = [], {}
    if d.opset >= 13 and d.flag():
        axis = attributes["axis"] = d.axis(len(shape))
        own = [shape[axis]]
        if d.opset >= 21 and d.flag():
            block = attributes["block_size"] = d.between(2, 3)
            shape = [extent + 3 for extent in shape]  # ONNX Runtime crashes on empty blocks
            own = list(shape)
            own[axis] = -(-shape[axis] // block)
    scale = d.given(2.0 ** d.varying.integers(-6, 0, own), "f4")
    zero = _bytes(d, own, dtype) if d.flag() else None
    x = d.given(d.varying.integers(-400, 400, shape) / 64, "f4")  # some lie between two levels
    levels = d.result("QuantizeLinear", x, scale, zero, **attributes)
    d.result("DequantizeLinear", levels, scale, zero, **attributes)


def dynamic_quantization(d):
    least, most = d.one_of((-3, 3), (1, 2), (-2, -1), (0, 0))
    d.result("DynamicQuantizeLinear", d.tensor(d.shape(2), "f4", least, most), outputs=3)


# Without VNNI, ONNX Runtime's sums of u8 times i8 saturate, so each factor has the same dtype.
def quantized_product(d):
    dtype = d.one_of("u1", "i1")
    rows, columns, depth = d.extent(), d.extent(), d.extent(1, d.one_of(5, 700, 3000))
    a = _bytes(d, d.one_of([rows, depth], [2, rows, depth]), dtype)
    b = _bytes(d, [depth, columns], dtype)
    own = d.one_of([], [1], [columns])
    zeros = _bytes(d, [], dtype), _bytes(d, own, dtype)
    if d.flag():
        d.result("MatMulInteger", a, b, *(d.one_of(zero, zero, None) for zero in zeros))
        return
    d.tolerance = 1
    inputs = a, _scales(d, []), zeros[0], b, _scales(d, own), zeros[1]
    d.result("QLinearMatMul", *inputs, d.given(depth / 20, "f4"), _bytes(d, [], dtype))


def quantized_convolution(d):
    windows = _windows(d, d.between(1, 2))
    groups, ins, outs = d.between(1, 2), d.one_of(1, 3, 40), d.between(1, 3)
    x = _bytes(d, _images(d, groups * ins, windows), "u1")
    weight = _bytes(d, [groups * outs, ins, *windows["kernel_shape"]], "u1")
    zeros = [_bytes(d, [], "u1") for _ in range(3)]
    if d.flag():
        given = (d.one_of(zero, zero, None) for zero in zeros[:2])
        d.result("ConvInteger", x, weight, *given, group=groups, **windows)
        return
    d.tolerance = 1
    scales = _scales(d, []), _scales(d, d.one_of([], [groups * outs])), d.given(ins / 2, "f4")
    bias = d.tensor([groups * outs], "i4", -9999, 9999) if d.flag() else None
    inputs = x, scales[0], zeros[0], weight, scales[1], zeros[1], scales[2], zeros[2], bias
    d.result("QLinearConv", *inputs, group=groups, **windows)


def product_between_quantizers(d):
    def levels(shape, own=(), axis=None):
        dtype = d.one_of("u1", "i1")
        inputs = _bytes(d, shape, dtype), _scales(d, own), _bytes(d, own, dtype)
        return d.node("DequantizeLinear", *inputs, axis=axis)

    if d.flag():
        windows = _windows(d, 2)
        weight = levels([4, 3, *windows["kernel_shape"]], d.one_of([], [4]), 0)
        sums = d.node("Conv", levels(_images(d, 3, windows)), weight, **windows)
    else:
        sums = d.node("MatMul", levels([d.extent(), 7]), levels([7, 4], d.one_of([], [4]), 1))
    sums = d.node("Relu", sums) if d.flag() else sums
    d.tolerance = 1
    d.result("QuantizeLinear", sums, d.given(0.5, "f4"), _bytes(d, [], d.one_of("u1", "i1")))


FAMILIES = [
    convolution,
    transposed_convolution,
    pool,
    resize,
    grid_sample,
    normalization,
    product,
    spelled_out_attention,
    attention,
    recurrent,
    product_between_quantizers,
    suppression,
    quantize_and_back,
    dynamic_quantization,
    quantized_product,
    quantized_convolution,
]
