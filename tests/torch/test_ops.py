"""Ops against eager PyTorch. Compiling takes the time, so each graph holds many of them."""

import math

import pytest
import torch
from compiling import compiled
from torch.nn import functional as F

EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 7.0, math.inf, -math.inf, math.nan, 1e-3]
UNARY = """abs acos acosh asin asinh atan atanh ceil cos cosh erf exp exp2 expm1 floor frac isinf
    isnan log log10 log1p log2 logical_not nan_to_num neg reciprocal relu round rsqrt sigmoid sign
    signbit sin sinh sqrt tan tanh trunc"""
ACTIVATIONS = "elu selu gelu hardsigmoid hardswish hardtanh leaky_relu mish relu6 silu softplus"
BINARY = "add sub mul div eq ne lt le gt ge fmod remainder floor_divide"
OF_TENSORS = "maximum minimum fmax fmin logical_and logical_or logical_xor"


def check(function, *inputs, tolerance=2e-5):
    """The function gives a dict, so that a failure names its op. Dtypes must agree too."""
    actual, expected = compiled(function)(*inputs), function(*inputs)
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def functions(names, module=torch):
    return {name: getattr(module, name) for name in names.split()}


def test_unary_ops_at_their_edges():
    ops = functions(UNARY)

    def function(x):
        powers = {f"x ** {n}": x**n for n in (0, 1, 2, 3, 0.5, -0.5, -1, 2.5)}
        return {name: op(x) for name, op in ops.items()} | powers | {"2 ** x": 2**x}

    check(function, torch.tensor(EDGES))


def test_activations():
    ops = functions(ACTIVATIONS, F)

    def function(x):
        return {name: op(x) for name, op in ops.items()} | {
            "tanh gelu": F.gelu(x, approximate="tanh"),
            "glu": F.glu(x),
            "prelu": F.prelu(x, x[0]),
            "decimals": x.round(decimals=1),
        }

    check(function, torch.randn(3, 8) * 4)


def test_binary_ops_at_their_edges():
    ops = functions(f"{BINARY} {OF_TENSORS} atan2 copysign hypot pow")

    def function(x):
        return {name: op(x[:, None], x) for name, op in ops.items()} | {
            "trunc": torch.div(x[:, None], x, rounding_mode="trunc"),
            "clamp": x[:, None, None].clamp(x[:, None], x),
        }

    check(function, torch.tensor(EDGES))


def test_integers():
    ops = functions(f"{BINARY} bitwise_and bitwise_or bitwise_xor")
    unary = functions("abs neg sign floor round trunc relu bitwise_not sqrt sigmoid")

    def function(x, y):
        return (
            {name: (op(x, y), op(x, -3)) for name, op in ops.items()}
            | {name: op(x) for name, op in unary.items()}
            | {"shifts": (x << 2, x >> y.abs()), "pow": (x**2, x ** y.abs(), x**0.5)}
            | {"trunc": torch.div(x, y, rounding_mode="trunc"), "alpha": x.sub(y, alpha=3)}
            | {"alpha with a number": (x.add(2, alpha=3), torch.rsub(x, 2, alpha=3))}
        )

    check(function, torch.arange(-7, 8)[:, None], torch.tensor([-4, -1, 2, 5], dtype=torch.int32))


def test_promotion():
    dtypes = torch.bool, torch.uint8, torch.int8, torch.int64, torch.float16, torch.float32

    def function(xs, half, double):
        pairs = [(a, b) for i, a in enumerate(xs) for b in xs[i:]]
        return {
            "tensors": [(a + b, a < b) for a, b in pairs],
            "numbers": [(x * 3, x + 0.5, x == 1.5, x * True) for x in xs],
            "no dimensions": [(x * double, x < double) for x in xs],
            "wrapping": (xs[1] + 300, xs[1] - 250, xs[1] > -1),
            "not rounded first": (half * 1e-8 * 1e8, half / 1e5),
            "joined": (torch.cat(xs[1:4]), torch.where(xs[0], xs[2], 0.5), xs[3].clamp(max=1.5)),
            "sums": [(x.sum(), x.cumsum(0), x.any()) for x in xs[:3]],
        }

    xs = [torch.tensor([0, 1, 2, 100]).to(dtype) for dtype in dtypes]
    check(function, xs, torch.tensor([6e4]).half(), torch.tensor(1.5).double(), tolerance=1e-3)


def test_reductions():
    ops = functions("sum mean amax amin var std logsumexp")
    along = functions("prod argmax argmin max min cumsum cumprod any all softmax log_softmax")

    def function(x, ties):
        edges = x[0, 0].sort().values
        return (
            {name: (op(x, (0, 2)), op(x, -1, keepdim=True)) for name, op in ops.items()}
            | {name: (op(x, 1), op(x[0, 0, 0], 0)) for name, op in along.items()}
            | {f"norm {p}": torch.linalg.vector_norm(x, p, 1) for p in (0, 1, 2, 3, math.inf)}
            | {"all axes": (x.sum(), x.max(), x.argmin(), x.var(correction=0), torch.var_mean(x))}
            | {"ranks": (x.topk(2), x.topk(2, 1, largest=False), x.argsort(0))}
            | {"ties": (ties.max(0), ties.argmin(), ties.sort(stable=True, descending=True))}
            | {"corrected": x.var(1, correction=2.5), "buckets": torch.bucketize(x, edges)}
            | {"empty": (x[:0].sum(0), x[:0].mean(0)), "cdist": torch.cdist(x, x, 1)}
        )

    check(function, torch.randn(3, 4, 5), torch.tensor([1, math.nan, 1, 0, math.nan, 0]))


def test_shapes():
    def function(x):
        y, z = x + 1, x.clone()
        z[1:, ::2] = 5
        z[0, -1] = y[1, 0]
        z[2].mul_(2)
        z.diagonal(-1, 2, 0).add_(1)
        results = {
            "assigned": z,
            "views": (y.transpose(0, 2).reshape(-1), y[-1, 1:-1, None, ::2], y[:1].squeeze()),
            "parts": (*y.split([1, 3], 1), *y.chunk(2, -1), *y.unbind()),
            "joined": (torch.stack([x, y], 1), torch.cat([x, torch.zeros(0), y], -1)),
            "moved": (y.flip(0, 2), y.roll(2, 1), y.repeat(2, 1, 2, 1), y[0].expand(2, -1, -1)),
            "bands": (y.tril(-1), y.diagonal(1, 2, 0), y.diagonal(-1), y.unfold(2, 2, 3)),
            "strided": (x * 2).as_strided((2, 3), (7, 2), 1),
            "borders": [F.pad(y, (2, -1, 0, 1), mode) for mode in ("reflect", "replicate")],
            "constant": (F.pad(y, (-1, 2, 1, 0), value=3), F.pad(y, (1, 2), "circular")),
            "made": (torch.arange(1, 2, 0.3), torch.eye(3), torch.full_like(x, 2), x.new_ones(2)),
            "literal": x[0, 0, :2] + torch.tensor([1.5, 2]),
            "casts": (y.int(), y.bool(), y.bfloat16(), y.double()),
        }
        # Views that were results themselves would be taken here.
        return torch.utils._pytree.tree_map(torch.clone, results)

    check(function, torch.randn(3, 4, 5) * 3)


def test_indexing():
    def function(x, rows, columns, places):
        put, masked = x.clone(), x.clone()
        put[:, rows[:, None], columns] = x[0, :2, :3]
        masked[x[..., 0] > 0] = 7
        return {
            "one": (x[rows], x[:, :, columns], x.index_select(2, places[0, 0])),
            "adjacent": x[:, rows[:, None], columns],
            "apart": x[rows[:, None], :, columns],
            "assigned": (put, masked, x.masked_fill(x > 0, 2), x.masked_scatter(x[0] > 0, x * 2)),
            "added": x.index_put((rows.abs() * 0,), x[0], accumulate=True),
            "slices": (x.index_add(0, rows.abs(), x[:2], alpha=2), x.index_fill(2, columns, 9)),
            "gather": x.gather(1, places),
            "scatter": (x.scatter(1, places, 4), x.scatter(2, places[..., :1], x * 2)),
            "sums": (x.scatter_add(1, places, x), x.scatter_reduce(1, places, x, "mean")),
            "alone": x.scatter_reduce(1, places, x, "sum", include_self=False),
            "embedding": (F.embedding(places, x[0]), F.one_hot(places, 4)),
        }

    indices = torch.tensor([-1, 1]), torch.tensor([4, 0, -2]), torch.randint(4, (2, 3, 4))
    check(function, torch.randn(3, 4, 5), *indices)


def test_layers():
    attend = F.scaled_dot_product_attention

    def function(x, w, b):
        heads, hidden = x.view(2, 4, 3, 2), torch.tensor([[True], [False], [True]])
        return {
            "products": (F.linear(x, w, b), x @ x.mT, w @ b, torch.einsum("bij,kj->ik", x, w)),
            "scaled": torch.addmm(b, w, w, alpha=2, beta=0.5),
            "ignored": torch.addmm(b * math.nan, w, w, beta=0),
            "layer": (F.layer_norm(x, [6], b, b), F.layer_norm(x, [4, 6], None, x[0])),
            "statistics": torch.native_layer_norm(x, [6], None, None, 0.1),
            "others": (F.rms_norm(x, [6], b), F.group_norm(x, 2, b[:4]), F.instance_norm(x)),
            "batch": F.batch_norm(x, b[:4], b[2:].abs(), None, b[1:5]),
            "causal": attend(heads, heads[:, :2], heads[:, 2:], is_causal=True, enable_gqa=True),
            "masked": (attend(heads, heads, heads, hidden), attend(x, x, x, w[:4, :4], scale=2.0)),
            "narrow values": attend(x, x, x[..., :2]),
        }

    check(function, torch.randn(2, 4, 6), torch.randn(6, 6), torch.randn(6))


def test_images():
    def function(x, w, grid):
        line, volume, b = x[:, :, 0], x[:, None], w[:, 0, 0, 0]
        return {
            "conv": (F.conv2d(x, w, b, (2, 1), 1, (1, 2), 2), F.conv1d(line, w[:, :, 0], groups=2)),
            "conv3d": F.conv3d(volume, w[:, None], b, padding=1),
            "transposed": F.conv_transpose2d(x, w, None, 2, 1, 1),
            "max": (F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool1d(line, 2)),
            "mean": (F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.avg_pool1d(line, 2)),
            "volumes": (F.max_pool3d(volume, 2), F.avg_pool3d(volume, (2, 3, 2), padding=1)),
            "adaptive": (F.adaptive_avg_pool2d(x, (3, 5)), F.adaptive_max_pool2d(x, 2)),
            "adaptive volume": F.adaptive_avg_pool3d(volume, (3, 2, 4)),
            "sized": [F.interpolate(x, (5, 11), mode=m) for m in ("nearest", "bicubic", "area")],
            "corners": F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True),
            "antialiased": F.interpolate(x, 3, mode="bilinear", antialias=True),
            "rounded size": F.interpolate(x, scale_factor=1.3),
            "rounded places": F.interpolate(x.repeat(1, 1, 2, 1), (46, 9)),
            "line": F.interpolate(line, 5, mode="linear"),
            "sampled": F.grid_sample(x, grid, padding_mode="border", align_corners=False),
            "patches": (F.unfold(x, 2), F.pixel_shuffle(x, 2)),
        }

    check(function, torch.randn(2, 4, 7, 9), torch.randn(4, 2, 3, 3), torch.randn(2, 3, 3, 2))


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: F.embedding(i, x),
        lambda x, i: x.gather(0, i[None]),
        lambda x, i: x[0 * i, i - 3],
    ],
    ids=["embedding", "gather", "one of two indices"],
)
def test_a_bad_index_is_an_error_and_the_next_call_works(function):
    fast, x = compiled(function), torch.randn(3, 3)
    for bad in (-1, 7):
        with pytest.raises(IndexError, match="out of range"):
            fast(x, torch.tensor([1, bad]))
    torch.testing.assert_close(fast(x, torch.tensor([1, 2])), function(x, torch.tensor([1, 2])))
